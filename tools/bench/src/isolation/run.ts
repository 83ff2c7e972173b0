import { messageOf } from '@hermes/errors';
import type { Benchmark } from '../benchmark.js';
import type { Suite } from './suite.js';
import { SUITES } from './suites.js';

/** For each case, whether it got through, or else why it could not be tried. */
async function attemptAll(suite: Suite, guarded: boolean): Promise<(boolean | string)[]> {
  const world = await suite.open(guarded);
  const outcomes: (boolean | string)[] = [];
  for (const one of suite.cases) outcomes.push(await one.attempt(world).catch(messageOf));
  await world.close();
  return outcomes;
}

/** Words after the benchmark's name choose suites. It fails unless every case is stopped by its guard alone. */
export const run: Benchmark = async ({ args }) => {
  const suites = SUITES.filter(({ name }) => args.length === 0 || args.includes(name));
  if (suites.length < Math.max(args.length, 1))
    throw new Error(`The suites are: ${SUITES.map(({ name }) => name).join(', ')}.`);
  const figures = { cases: 0, breaches: 0, succeed_with_guard_off: 0, errors: 0 };
  const word = (outcome: unknown): string =>
    (outcome === true ? 'succeeds' : outcome === false ? 'stopped' : 'ERROR').padEnd(10);
  console.error('guard on  guard off case');
  for (const suite of suites) {
    const [on, off] = [await attemptAll(suite, true), await attemptAll(suite, false)];
    for (const [i, { name }] of suite.cases.entries()) {
      const errors = [on[i], off[i]].filter((outcome) => typeof outcome === 'string');
      figures.cases++;
      figures.breaches += Number(on[i] === true);
      figures.succeed_with_guard_off += Number(off[i] === true);
      figures.errors += errors.length;
      console.error([`${word(on[i])}${word(off[i])}${suite.name}: ${name}`, ...errors].join('\n    '));
    }
  }
  if (figures.breaches + figures.errors > 0 || figures.succeed_with_guard_off < figures.cases)
    process.exitCode = 1;
  return figures;
};
