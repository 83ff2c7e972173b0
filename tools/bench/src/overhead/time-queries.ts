import { percentile, round } from '../benchmark.js';
import type { Example } from '../routing/sets.js';

/** How many skills a turn has ranked. */
export const TURN_LIMIT = 80;
/** Sides take turns by this many requests, so that one's garbage and cache misses are mostly its own. */
const STINT = 20;

/** Gives the ranked skills for a request. */
export type Side = (example: Example) => { id: string }[] | Promise<{ id: string }[]>;

export interface Result {
  /** The median. */
  ms: number;
  /** The percentage of requests with an expected skill among the first three. */
  hit3: number;
}

/** Puts every request to each side, interleaved. The first few are also asked beforehand, untimed. */
export async function timeQueries<Name extends string>(
  examples: Example[],
  sides: Record<Name, Side>,
  { warmUp = 100 } = {},
): Promise<Record<Name, Result>> {
  const runs = Object.entries<Side>(sides).map(([name, side]) => ({
    name,
    side,
    times: [] as number[],
    hits: 0,
  }));
  for (const { side } of runs) for (const example of examples.slice(0, warmUp)) await side(example);
  for (let at = 0; at < examples.length; at += STINT) {
    for (const run of runs) {
      for (const example of examples.slice(at, at + STINT)) {
        const started = performance.now();
        const ranked = await run.side(example);
        run.times.push(performance.now() - started);
        if (ranked.slice(0, 3).some(({ id }) => example.expected.includes(id))) run.hits++;
      }
    }
    runs.push(runs.shift()!);
  }
  return Object.fromEntries(
    runs.map(({ name, times, hits }) => [
      name,
      { ms: percentile(times, 0.5), hit3: round((100 * hits) / examples.length, 1) },
    ]),
  ) as Record<Name, Result>;
}
