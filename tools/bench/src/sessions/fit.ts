import { logOdds, type Curve, type Evidence } from '@hermes/memory';
import { round, type Figures } from '../benchmark.js';
import type { Trial } from './recall.js';

const SIZES = [1, 4, 16, 64];

export function fitCurves(trials: Trial[]): Figures {
  return {
    ...fitCurve('with_meaning', trials, ({ keywords, meaning = 0 }) => keywords + meaning),
    ...fitCurve('keywords_alone', trials, ({ keywords }) => keywords),
    ...fitCurve('meaning_alone', trials, ({ meaning = 0 }) => meaning),
  };
}

/**
 * The curve that best tells a fact that answers from the best of a stranger's facts, few or many.
 * The targets are softened as in Platt (1999), so that so few questions cannot make it sure.
 */
function fitCurve(name: string, trials: Trial[], scoreOf: (evidence: Evidence) => number): Figures {
  const doubt = 1 / (trials.length + 2);
  const examples = trials.flatMap(({ right, strangers }, at) =>
    SIZES.flatMap((size) => {
      const facts = Math.min(size, strangers.length);
      const drawn = Array.from({ length: facts }, (_, i) =>
        scoreOf(strangers[(at * 7 + i) % strangers.length]!),
      );
      return [
        { score: right ? scoreOf(right) : 0, facts, target: 1 - doubt },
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
    for (let middle = 0; middle <= 0.8; middle += 0.01) {
      for (let perDoubling = 0; perDoubling <= 0.06; perDoubling += 0.005) {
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
