import { setTimeout } from 'node:timers/promises';
import type { Cluster } from '@hermes/cluster';
import { round, type Figures } from '../benchmark.js';
import { post, SKILLS, withRig } from './setup.js';

const CALLS = 400;
const BUDGET_MB = 160;

/** The share of direct calls that find their skill started, with one to four executors that each hold a part of the skills. */
export function scaleExecutors(): Promise<Figures> {
  return withRig(
    { replicas: { planner: 2 }, env: { HERMES_MEMORY_LAYER_MAX_SIZE_MB: `${BUDGET_MB}` } },
    async ({ cluster }) => {
      const figures: Figures = {};
      for (let executors = 1; executors <= 4; executors++) {
        if (executors > 1) await cluster.add('skill-executor');
        await setTimeout(2000); // For the planners to find it.
        await call(cluster, 0);
        const before = await callsByTier(cluster);
        await call(cluster, CALLS);
        const after = await callsByTier(cluster);
        figures[`memory_hit_rate_${executors}`] = round(
          (after.memory - before.memory) / (after.all - before.all),
        );
        console.error(`${executors} executors: memory hit rate ${figures[`memory_hit_rate_${executors}`]}`);
      }
      return figures;
    },
  );
}

/** Zipf's law, drawn by the golden ratio, so that every run makes the same calls. */
async function call({ url }: Cluster, from: number): Promise<void> {
  const weights = Array.from({ length: SKILLS }, (_, rank) => 1 / (rank + 1));
  const total = weights.reduce((sum, weight) => sum + weight);
  for (let i = from; i < from + CALLS; i++) {
    let left = ((i * i * 0.6180339887) % 1) * total;
    const job = Math.max(
      0,
      weights.findIndex((weight) => (left -= weight) < 0),
    );
    const response = await post(`${url}/v1/skills/run`, { skill: `job-${job}` });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
  }
}

async function callsByTier({ apps }: Cluster): Promise<{ memory: number; all: number }> {
  const calls = { memory: 0, all: 0 };
  for (const { url } of apps['skill-executor']) {
    const text = await (await fetch(`${url}/metrics`)).text();
    for (const [, tier, count] of text.matchAll(/^hermes_skill_calls_total\{tier="(\w+)"\} (\d+)/gm)) {
      calls.all += Number(count);
      if (tier === 'memory') calls.memory += Number(count);
    }
  }
  return calls;
}
