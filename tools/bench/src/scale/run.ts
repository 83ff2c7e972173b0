import type { Benchmark, Figures } from '../benchmark.js';
import { scaleExecutors } from './executors.js';
import { overload, scaleSessions } from './sessions.js';
import { scaleWorkers } from './workers.js';

const PARTS = { workers: scaleWorkers, executors: scaleExecutors, sessions: scaleSessions, overload };

/** `npm run bench -- scale [PART…]`. Linux only, as it reads /proc. */
export const run: Benchmark = async ({ args }) => {
  const unknown = args.find((name) => !(name in PARTS));
  if (unknown) throw new Error(`"${unknown}" is not one of ${Object.keys(PARTS).join(', ')}.`);
  const figures: Figures = { model: 'scripted' };
  for (const [name, part] of Object.entries(PARTS)) {
    if (args.length === 0 || args.includes(name)) Object.assign(figures, await part());
  }
  return figures;
};
