export interface Definition {
  kind: 'counter' | 'gauge' | 'histogram';
  help: string;
  labels: readonly string[];
}

const of =
  (kind: Definition['kind']) =>
  <const Labels extends string[]>(help: string, ...labels: Labels) => ({ kind, help, labels });
const [counter, gauge, histogram] = [of('counter'), of('gauge'), of('histogram')];

/** Every metric, exported as `hermes_<name>`. Anyone may read them, so no label names a team or a user. */
export const DEFINITIONS = {
  http_request_seconds: histogram('Time to answer a request.', 'route', 'status'),
  stage_seconds: histogram('Time in each stage of a trace.', 'stage'),
  queue_depth: gauge('Jobs that wait. Every replica reports the same queue.', 'queue'),

  turns_total: counter('Turns, by how they ended.', 'ending'),
  model_tokens_total: counter('Tokens of model calls. Cached ones are part of the prompt.', 'kind'),
  saved_tokens_total: counter('Estimated tokens that sending every skill or tool would have added.', 'in'),
  calls_by_skill_total: counter('Skill calls, by skill and outcome.', 'skill', 'outcome'),
  memory_recalls_total: counter('Searches of long-term memory, by whether they found any.', 'outcome'),
  context_overflows_total: counter('Prompts that were too long, by who found it so.', 'found_by'),
  catalog_skills: gauge('Skills that a planner knows.'),
  index_age_seconds: gauge("Time since a planner's copy of the index was last seen to be current."),

  skill_calls_total: counter('Skill calls, by the tier that had the skill.', 'tier'),
  skill_load_seconds: histogram('Time that a call waited for its skill.', 'from'),
  prewarms_total: counter('Sandboxes started ahead of a call, and what came of them.', 'outcome'),
  evictions_total: counter('Residents that the memory tier pushed out.'),
  memory_tier_bytes: gauge("The memory tier's contents and its budget.", 'kind'),
  resident_skills: gauge('Skills in the memory tier.'),
  sandboxes: gauge('Warm sandboxes.'),

  index_lag_seconds: histogram('Time from the announcement of a change until it is in the index.'),
} satisfies Record<string, Definition>;
