import { parseArgs } from 'node:util';
import type { Benchmark, Figures } from '../benchmark.js';

/** Each is a file beside this one. */
const PARTS = ['turn', 'cluster-turn', 'keywords', 'warm-call', 'start', 'large-catalog'];

/** What the runtime itself costs, as ratios from one run. `--only PART` runs one part. */
export const run: Benchmark = async (options) => {
  const { only } = parseArgs({ args: options.args, options: { only: { type: 'string' } } }).values;
  if (only && !PARTS.includes(only)) throw new Error(`--only takes one of ${PARTS.join(', ')}.`);
  const figures: Figures = {};
  for (const part of only ? [only] : PARTS) {
    console.error(`Measuring: ${part}`);
    const { measure } = (await import(`./${part}.js`)) as { measure: Benchmark };
    Object.assign(figures, await measure(options));
  }
  return figures;
};
