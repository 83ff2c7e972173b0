/** Named measures, each roughly between -2 and 2. One that is absent counts as 0. */
export type Features = Record<string, number>;

/** A weighted sum of the inputs, plus a few rectified units for what a sum cannot say. */
export interface Network {
  inputs: string[];
  /** The first is the plain sum. Each holds a weight for every input, then its bias. */
  units: number[][];
  /** What each unit adds to the score; the first is 1. */
  output: number[];
}

export function score({ inputs, units, output }: Network, features: Features): number {
  const values = inputs.map((input) => features[input] ?? 0);
  let total = 0;
  units.forEach((weights, unit) => {
    let sum = weights[values.length]!;
    for (let at = 0; at < values.length; at++) sum += weights[at]! * values[at]!;
    if (unit === 0 || sum > 0) total += output[unit]! * sum;
  });
  return total;
}

export function probability(network: Network, features: Features): number {
  return 1 / (1 + Math.exp(-score(network, features)));
}
