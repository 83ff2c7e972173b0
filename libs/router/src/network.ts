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

/** For each network, each input's weight in every unit. */
const columnsByNetwork = new WeakMap<Network, Map<string, number[]>>();

/** Each signal gives a group of features. Merging them into one object would cost more than the sums. */
export function score(network: Network, groups: Features[]): number {
  const { inputs, units, output } = network;
  const columns = columnsByNetwork.get(network) ?? columnsOf(network);
  const sums = units.map((weights) => weights[inputs.length]!);
  for (const features of groups) {
    for (const name in features) {
      const value = features[name]!;
      const column = value === 0 ? undefined : columns.get(name);
      if (column) for (let unit = 0; unit < column.length; unit++) sums[unit]! += column[unit]! * value;
    }
  }
  let total = sums[0]!;
  for (let unit = 1; unit < sums.length; unit++) if (sums[unit]! > 0) total += output[unit]! * sums[unit]!;
  return total;
}

export function probability(network: Network, groups: Features[]): number {
  return 1 / (1 + Math.exp(-score(network, groups)));
}

export function merged(groups: Features[]): Features {
  return Object.assign({}, ...groups) as Features;
}

function columnsOf(network: Network): Map<string, number[]> {
  const columns = new Map(network.inputs.map((name, at) => [name, network.units.map((unit) => unit[at]!)]));
  columnsByNetwork.set(network, columns);
  return columns;
}
