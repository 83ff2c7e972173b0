import { Ending, type GetTierStatsResponse, type TurnFinished } from '@hermes/proto';

export interface Metrics {
  countRequest(route: string, status: number, seconds: number): void;
  countTurn(turn: TurnFinished): void;
  /** In Prometheus's text format. */
  render(): Promise<{ contentType: string; text: string }>;
}

/** No label names a caller or a skill, so the route needs no key. */
export async function createMetrics(tierStats: () => Promise<GetTierStatsResponse>): Promise<Metrics> {
  const { Counter, Gauge, Histogram, Registry, collectDefaultMetrics } = await import('prom-client');
  const register = new Registry();
  collectDefaultMetrics({ register });
  const about = (name: string, help: string, ...labelNames: string[]) => ({
    name: `hermes_${name}`,
    help,
    labelNames,
    registers: [register],
  });

  const requests = new Histogram(
    about('http_request_seconds', 'Time to answer a request.', 'route', 'status'),
  );
  const turns = new Counter(about('turns_total', 'Chat turns, by how they ended.', 'ending'));
  const tokens = new Counter(about('model_tokens_total', 'Tokens of the model calls in chat turns.', 'kind'));
  const calls = new Counter(
    about('skill_calls_total', 'Skill calls, by the tier that had the skill.', 'tier'),
  );
  const prewarms = new Counter(
    about('prewarms_total', 'Sandboxes started ahead of a call, and those never used.', 'outcome'),
  );
  const memory = new Gauge(about('memory_tier_bytes', "The memory tier's contents and its budget.", 'kind'));
  const sandboxes = new Gauge(about('sandboxes', 'Warm sandboxes.'));

  return {
    countRequest: (route, status, seconds) => requests.observe({ route, status }, seconds),
    countTurn({ ending, usage }) {
      turns.inc({ ending: Ending[ending].toLowerCase() });
      tokens.inc({ kind: 'prompt' }, usage?.promptTokens ?? 0);
      tokens.inc({ kind: 'cached' }, usage?.cachedTokens ?? 0);
      tokens.inc({ kind: 'completion' }, usage?.completionTokens ?? 0);
    },
    async render() {
      const stats = await tierStats();
      calls.reset();
      calls.inc({ tier: 'memory' }, stats.memoryCalls);
      calls.inc({ tier: 'cache' }, stats.cacheCalls);
      calls.inc({ tier: 'store' }, stats.storeCalls);
      prewarms.reset();
      prewarms.inc({ outcome: 'started' }, stats.prewarmed);
      prewarms.inc({ outcome: 'wasted' }, stats.prewarmsWasted);
      memory.set({ kind: 'resident' }, stats.residentBytes);
      memory.set({ kind: 'budget' }, stats.budgetBytes);
      sandboxes.set(stats.sandboxes);
      return { contentType: register.contentType, text: await register.metrics() };
    },
  };
}
