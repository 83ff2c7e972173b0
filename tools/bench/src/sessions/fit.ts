import { logOdds, type Curve } from '@hermes/memory';
import { round, type Figures } from '../benchmark.js';
import type { Trial } from './recall.js';

const SIZES = [1, 4, 16, 64];

/**
 * The curve that best tells a fact that answers from the best of a stranger's facts, few or many.
 * The targets are softened as in Platt (1999), so that so few questions cannot make it sure.
 */
export function fitCurve(name: string, trials: Trial[]): Figures {
  const doubt = 1 / (trials.length + 2);
  const examples = trials.flatMap(({ right, strangers }, at) =>
    SIZES.flatMap((size) => {
      const facts = Math.min(size, strangers.length);
      const drawn = Array.from({ length: facts }, (_, i) => strangers[(at * 7 + i) % strangers.length] ?? 0);
      return [
        { score: right.score, facts, target: 1 - doubt },
        { score: Math.max(...drawn), facts, target: doubt },
      ];
    }),
  );
  const lossOf = (curve: Curve): number =>
    examples.reduce((sum, { score, facts, target }) => {
      const odds = logOdds(curve, score, facts);
      return sum + Math.log1p(Math.exp(odds)) - target * odds;
    }, 0);
  let best = { slope: 0, middle: 0, perDoubling: 0, loss: Infinity };
  for (let slope = 1; slope <= 20; slope += 0.5) {
    for (let middle = 0; middle <= 1; middle += 0.01) {
      for (let perDoubling = 0; perDoubling <= 0.1; perDoubling += 0.005) {
        const loss = lossOf({ slope, middle, perDoubling });
        if (loss < best.loss) best = { slope, middle, perDoubling, loss };
      }
    }
  }
  return {
    [`${name}_slope`]: best.slope,
    [`${name}_middle`]: round(best.middle),
    [`${name}_per_doubling`]: round(best.perDoubling),
  };
}
