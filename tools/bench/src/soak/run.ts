import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startCluster, type Cluster } from '@hermes/cluster';
import { startScriptedModel } from '@hermes/scripted-model';
import type { Benchmark, Figures } from '../benchmark.js';
import { converse, modelsMove, runBatch } from './conversations.js';
import { Gauges } from './gauges.js';
import { WITH_HEAP_PROBE } from './heap.js';
import { Load } from './load.js';
import { Publisher } from './publisher.js';
import { judge } from './verdict.js';

const SAMPLES_A_QUARTER = 60;
/** Budgets far below the working set, and lifetimes short enough for a steady state within three minutes. */
const SETTINGS = {
  HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
  HERMES_MEMORY_LAYER_MAX_SIZE_MB: '128',
  HERMES_CACHE_LAYER_MAX_SIZE_MB: '0.25',
  HERMES_CACHE_LAYER_DEFAULT_TTL: '60',
  HERMES_MEMORY_SESSION_TTL_SECONDS: '10',
  HERMES_SESSIONS_IDLE_AFTER_SECONDS: '20',
  HERMES_SESSIONS_ARCHIVE_AFTER_SECONDS: '40',
  HERMES_SESSIONS_PURGE_AFTER_SECONDS: '60',
};

/** `npm run bench -- soak [--minutes N]`. Linux only, as it reads /proc. */
export const run: Benchmark = async ({ args }) => {
  const minutes = Number(parseArgs({ args, options: { minutes: { type: 'string' } } }).values.minutes ?? 20);
  if (!(minutes >= 4 && minutes <= 1440))
    throw new Error('--minutes takes 4 to 1440: in less time, no session would be seen to expire.');
  const model = await startScriptedModel((request) => {
    model.requests.length = 0;
    return modelsMove(request);
  });
  let cluster: Cluster | undefined;
  try {
    cluster = await startCluster({ env: { ...model.env, ...SETTINGS, NODE_OPTIONS: WITH_HEAP_PROBE } });
    const figures = await soak(cluster, minutes);
    if (figures.verdict !== 'flat') process.exitCode = 1;
    return { model: 'scripted', minutes, ...figures };
  } finally {
    await Promise.all([cluster?.stop(), model.close()]);
  }
};

async function soak(cluster: Cluster, minutes: number): Promise<Figures> {
  const load = new Load(cluster.url);
  const publisher = new Publisher(load);
  await publisher.fill();
  const gauges = new Gauges(cluster);
  try {
    load.every(1500, (n) => converse(load, publisher, n));
    load.every(5000, (n) => publisher.change(n));
    load.every(30_000, (n) => runBatch(load, publisher, n));
    const began = performance.now();
    const stepMs = (minutes * 60_000) / (4 * SAMPLES_A_QUARTER);
    for (let step = 1; step <= 4 * SAMPLES_A_QUARTER; step++) {
      await setTimeout(Math.max(0, began + step * stepMs - performance.now()));
      await gauges.sample();
      if (step % SAMPLES_A_QUARTER > 0) continue;
      await gauges.sampleHeaps();
      console.error(`Quarter ${step / SAMPLES_A_QUARTER}:`, gauges.latest(), await gauges.keyPatterns());
    }
    const happened = { ...load.counts, ...(await gauges.executorCounts()) };
    return { ...judge(gauges.series, happened, minutes), cores_used: gauges.coresUsed() };
  } finally {
    gauges.close();
    await load.stop();
  }
}
