import type { Features, Network } from '@hermes/router';

/**
 * Rows that compete, of which those marked `right` should win. A single row is a question of yes or no.
 */
export interface Group {
  rows: Features[];
  right: boolean[];
  weight: number;
}

export interface Training {
  /** Rectified units beside the plain sum. */
  hidden: number;
  decay: number;
  epochs: number;
}

const BATCH = 32;
const RATE = 0.02;

/** Fits by AdamW from a fixed seed, so the same groups always give the same network. */
export function train(groups: Group[], { hidden, decay, epochs }: Training): Network {
  const names = new Set<string>();
  for (const { rows } of groups) for (const row of rows) for (const name in row) names.add(name);
  const inputs = [...names].sort();
  const width = inputs.length + 1;
  const outputAt = (hidden + 1) * width;
  const random = seededRandom();
  const weights = Float64Array.from({ length: outputAt + hidden + 1 }, () => (random() - 0.5) * 0.3).fill(
    0,
    0,
    width,
  );
  weights[outputAt] = 1;
  const gradient = new Float64Array(weights.length);
  const momentum = gradient.slice();
  const variance = gradient.slice();
  const meanWeight = groups.reduce((sum, { weight }) => sum + weight, 0) / groups.length;
  const samples = groups.map((group) => ({
    ...group,
    rows: group.rows.map((row) => Float32Array.from([...inputs.map((name) => row[name] ?? 0), 1])),
  }));

  /** The row's score. With a slope, also adds to the gradient. */
  function pass(row: Float32Array, slope = 0): number {
    let total = 0;
    for (let unit = 0; unit <= hidden; unit++) {
      const start = unit * width;
      let sum = 0;
      for (let at = 0; at < width; at++) sum += weights[start + at]! * row[at]!;
      if (unit > 0 && sum <= 0) continue;
      const output = weights[outputAt + unit]!;
      total += output * sum;
      if (slope === 0) continue;
      gradient[outputAt + unit]! += slope * sum;
      for (let at = 0; at < width; at++) gradient[start + at]! += slope * output * row[at]!;
    }
    return total;
  }

  const steps = Math.ceil((epochs * samples.length) / BATCH);
  for (let step = 1; step <= steps; step++) {
    for (let drawn = 0; drawn < BATCH; drawn++) {
      const { rows, right, weight } = samples[Math.floor(random() * samples.length)]!;
      slopesOf(
        rows.map((row) => pass(row)),
        right,
      ).forEach((slope, at) => {
        if (Math.abs(slope) > 1e-3) pass(rows[at]!, (slope * weight) / meanWeight / BATCH);
      });
    }
    const rate = RATE * (1 - step / steps);
    for (let at = 0; at < weights.length; at++) {
      momentum[at] = 0.9 * momentum[at]! + 0.1 * gradient[at]!;
      variance[at] = 0.99 * variance[at]! + 0.01 * gradient[at]! ** 2;
      const move = momentum[at]! / (Math.sqrt(variance[at]! / (1 - 0.99 ** step)) + 1e-6);
      weights[at]! -= rate * (move + (at < width ? decay / 4 : decay) * weights[at]!);
    }
    weights[outputAt] = 1;
    gradient.fill(0);
  }

  const rounded = Array.from(weights, (weight) => Number(weight.toFixed(3)));
  const units = Array.from({ length: hidden + 1 }, (_, unit) =>
    rounded.slice(unit * width, (unit + 1) * width),
  );
  return { inputs, units, output: rounded.slice(outputAt) };
}

/** The slope of the log loss at each score. Each right row competes with the wrong ones alone. */
function slopesOf(scores: number[], right: boolean[]): number[] {
  if (scores.length === 1) return [1 / (1 + Math.exp(-scores[0]!)) - Number(right[0])];
  const top = Math.max(...scores);
  const odds = scores.map((score) => Math.exp(score - top));
  const wrong = odds.reduce((sum, odd, at) => sum + (right[at] ? 0 : odd), 1e-12);
  const rightOdds = odds.filter((_, at) => right[at]);
  const pressure = rightOdds.reduce((sum, odd) => sum + 1 / (odd + wrong), 0);
  return odds.map((odd, at) => (right[at] ? odd / (odd + wrong) - 1 : odd * pressure) / rightOdds.length);
}

function seededRandom(): () => number {
  let state = 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}
