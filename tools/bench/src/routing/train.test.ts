import { expect, it } from 'vitest';
import { train, type Group } from './train.js';

const TRAINING = { hidden: 0, decay: 0, epochs: 300 };

it('fits a yes-or-no question to the odds in its data', () => {
  const groups = Array.from({ length: 100 }, (_, n): Group => ({ rows: [{}], right: [n < 80], weight: 1 }));
  expect(train(groups, TRAINING).units[0]![0]).toBeCloseTo(Math.log(80 / 20), 0);
});

it('weighs the measure that marks the winner, the same way every time', () => {
  const groups = Array.from({ length: 50 }, (_, n): Group => {
    return { rows: [{ noise: n % 2, signal: 1 }, { noise: 1 - (n % 2) }], right: [true, false], weight: 1 };
  });
  const network = train(groups, TRAINING);
  const [noise, signal] = network.units[0] as [number, number];
  expect(signal).toBeGreaterThan(5 * Math.abs(noise) + 1);
  expect(train(groups, TRAINING)).toEqual(network);
});
