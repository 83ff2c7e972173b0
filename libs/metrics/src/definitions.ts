export interface Definition {
  kind: 'counter' | 'gauge' | 'histogram';
  help: string;
  labels: readonly string[];
}

const of =
  (kind: Definition['kind']) =>
  <const Labels extends string[]>(help: string, ...labels: Labels) => ({ kind, help, labels });
const [counter, gauge, histogram] = [of('counter'), of('gauge'), of('histogram')];

/** Every metric, exported as `hermes_<name>`. */
export const DEFINITIONS = {
  http_request_seconds: histogram('Time to answer a request.', 'route', 'status'),
  turns_total: counter('Chat turns, by how they ended.', 'ending'),
  model_tokens_total: counter('Tokens of the model calls in chat turns.', 'kind'),
  skill_calls_total: counter('Skill calls, by the tier that had the skill.', 'tier'),
  prewarms_total: counter('Sandboxes started ahead of a call, and those never used.', 'outcome'),
  memory_tier_bytes: gauge("The memory tier's contents and its budget.", 'kind'),
  sandboxes: gauge('Warm sandboxes.'),
} satisfies Record<string, Definition>;
