import { setTimeout } from 'node:timers/promises';
import type { VectorStore } from '@hermes/embeddings';
import type { RoutableSkill } from '@hermes/router';
import { ADMIN } from '../agent.js';
import { round, type Figures } from '../benchmark.js';
import type { Example } from '../routing/sets.js';
import { withLonePlanner, type LonePlanner } from './lone-planner.js';
import { TURN_LIMIT } from './time-queries.js';

/** The skills in a large change. */
export const CHANGED = 1000;
const BETWEEN_REQUESTS_MS = 200;

interface Stock {
  /** Those beyond `size` are published during the run. */
  skills: RoutableSkill[];
  size: number;
  store: VectorStore;
  examples: Example[];
}

/** A planner's start, memory and longest stalls. It answers requests all through the changes. */
export function measurePlanner({ skills, size, store, examples }: Stock): Promise<Figures> {
  return withLonePlanner(store, async (planner) => {
    const held = skills.slice(0, size);
    console.error('Filling the index');
    await planner.index.rebuild(held);
    await planner.storeVectors(held);
    const started = performance.now();
    const seconds = (): number => round((performance.now() - started) / 1000, 1);
    await planner.start();
    const readyIn = seconds();

    const stalls: Record<string, number> = {};
    let residentMb = 0;
    async function during(name: string, change: () => Promise<void>): Promise<void> {
      await whileAsking(planner, examples, async () => {
        await change();
        await planner.settled();
      });
      const { stallMs, rssMb } = await planner.probe();
      console.error(`${name}: stalled for ${stallMs} ms at most, and holds ${rssMb} MB`);
      stalls[`stall_ms_${name}`] = stallMs;
      residentMb = Math.max(residentMb, rssMb);
    }
    await planner.probe();
    await during('first_requests', async () => {});
    const [vectorsIn, loadedMb] = [seconds(), residentMb];

    for (const count of [1, CHANGED]) {
      const added = skills.slice(size, size + count);
      const versions = skills.slice(size + CHANGED);
      const replaced = held.slice(size / 2, size / 2 + count);
      await during(`publish_${count}`, () => planner.index.put(added));
      await during(`change_${count}`, () =>
        planner.index.put(replaced.map(({ id }, at) => ({ ...versions[at]!, id }))),
      );
      await during(`remove_${count}`, () => planner.index.remove(added));
    }
    // Each id gets another skill's content, so every skill is indexed anew and every vector arrives again.
    await during('resync', () =>
      planner.index.rebuild(held.map(({ id }, at) => ({ ...held.at(at - 1)!, id }))),
    );
    return {
      planner_mb_100k: residentMb,
      planner_loaded_mb_100k: loadedMb,
      planner_peak_mb_100k: (await planner.probe()).peakMb,
      planner_ready_s_100k: readyIn,
      planner_vectors_s_100k: vectorsIn,
      max_stall_ms: Math.max(...Object.values(stalls)),
      ...stalls,
    };
  });
}

let asked = 0;

async function whileAsking(
  { catalog }: LonePlanner,
  examples: Example[],
  work: () => Promise<void>,
): Promise<void> {
  const done = new AbortController();
  async function ask(): Promise<void> {
    for (; !done.signal.aborted; await setTimeout(BETWEEN_REQUESTS_MS))
      await catalog.route({ query: examples[asked++ % examples.length]!.query, limit: TURN_LIMIT }, ADMIN);
  }
  await Promise.all([ask(), work().finally(() => done.abort())]);
}
