import { setTimeout } from 'node:timers/promises';
import { round, type Figures } from '../benchmark.js';
import { post, withRig, type Rig } from './setup.js';

const MODEL_MS = 1000;
/** A planner's `batch.concurrency`. */
const SLOTS = 8;
const WAVES = 14;

/** Items a second with one to four planners. Each item is two model calls and a skill call. */
export function scaleWorkers(): Promise<Figures> {
  return withRig({}, async (rig) => {
    rig.latency.ms = MODEL_MS;
    const rates: number[] = [];
    for (let planners = 1; planners <= 4; planners++) {
      if (planners > 1) await rig.cluster.add('planner');
      rates.push(await rateOf(rig, planners * SLOTS));
      console.error(`${planners} planners: ${round(rates.at(-1) ?? 0, 2)} items a second`);
    }
    return {
      ...Object.fromEntries(rates.map((rate, i) => [`items_per_second_${i + 1}`, round(rate, 2)])),
      scaling_efficiency: round((rates[3] ?? 0) / (4 * (rates[0] ?? 0))),
    };
  });
}

/** The first and last two waves are left out, as workers are then starting or running dry. */
async function rateOf({ cluster, answeredAt }: Rig, slots: number): Promise<number> {
  const items = slots * WAVES;
  answeredAt.length = 0;
  const lines = Array.from({ length: items }, () => JSON.stringify({ prompt: 'Use job-0 now.' }));
  const { id } = (await (await post(`${cluster.url}/v1/batches`, lines.join('\n'))).json()) as { id: string };
  for (let seconds = 0; ; seconds++) {
    const { counts } = (await (await fetch(`${cluster.url}/v1/batches/${id}`)).json()) as {
      counts: { succeeded: number };
    };
    if (counts.succeeded === items) break;
    if (seconds === 300) throw new Error(`The batch did not succeed: ${JSON.stringify(counts)}`);
    await setTimeout(1000);
  }
  const [from, to] = [2 * slots, items - 2 * slots];
  return ((to - from) * 1000) / ((answeredAt[to] ?? NaN) - (answeredAt[from] ?? NaN));
}
