import { parseArgs } from 'node:util';
import type { Benchmark, Figures } from '../benchmark.js';
import { measureEviction } from './eviction.js';
import { measureHitRates } from './memory-hits.js';
import { measureLatency } from './memory-latency.js';
import { measureMemoryRatio } from './memory-ratio.js';
import { measurePublishing } from './publishing.js';

/** The three storage tiers, on real servers and sandboxes. `--only PART` runs one part. */
export const run: Benchmark = async (options) => {
  const { only } = parseArgs({ args: options.args, options: { only: { type: 'string' } } }).values;
  const parts: Record<string, () => Figures | Promise<Figures>> = {
    hits: () => measureHitRates(options.data()),
    memory: measureMemoryRatio,
    latency: measureLatency,
    eviction: measureEviction,
    publishing: measurePublishing,
  };
  if (only && !(only in parts)) throw new Error(`--only takes one of ${Object.keys(parts).join(', ')}.`);
  const figures: Figures = {};
  for (const [name, measure] of Object.entries(parts)) {
    if (only && only !== name) continue;
    console.error(`Measuring: ${name}`);
    Object.assign(figures, await measure());
  }
  return figures;
};
