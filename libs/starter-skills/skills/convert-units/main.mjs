import { UNITS } from './units.mjs';

const ALL = Object.entries(UNITS).flatMap(([quantity, units]) =>
  units.map(([names, size, zero = 0]) => ({
    quantity,
    symbol: names.split(', ')[0] ?? '',
    names: names.split(', ').map(plain),
    size,
    zero,
  })),
);

/** @param {{ value: number, from: string, to: string }} args */
export default async ({ value, from, to }) => {
  // The other unit settles whether an ounce is a mass or a volume.
  const [sources, targets] = [unitsNamed(from), unitsNamed(to)];
  const source = sources.find((unit) => targets.some(({ quantity }) => quantity === unit.quantity));
  const target = targets.find(({ quantity }) => quantity === source?.quantity);
  if (!source || !target) {
    throw new Error(
      `"${from}" measures ${sources[0]?.quantity}, but "${to}" measures ${targets[0]?.quantity}.`,
    );
  }
  const base = (value + source.zero) * source.size;
  if (source.quantity === 'temperature' && base < 0) {
    throw new Error(`${value} ${source.symbol} is below absolute zero.`);
  }
  // Rounded on both sides of the subtraction, so that 32 °F is 0 °C and not 5.7e-14.
  const result = round(round(base / target.size, 14) - target.zero, 12);
  const shown = Math.abs(result) >= 1e6 ? Math.round(result) : round(result, 7);
  const summary = `${value} ${source.symbol} ${shown === result ? '=' : '≈'} ${shown} ${target.symbol}`;
  return { value: result, unit: target.symbol, summary };
};

/** @param {string} written */
function unitsNamed(written) {
  const name = plain(written);
  const lower = name.toLowerCase();
  const singulars = [lower, lower.replace(/s$/, ''), lower.replace(/es$/, '')];
  // Case counts first: Mb is not MB.
  const found = [
    ALL.filter(({ names }) => names.includes(name)),
    ...singulars.map((form) =>
      ALL.filter(({ names }) => names.some((known) => known.toLowerCase() === form)),
    ),
  ].find((units) => units.length > 0);

  if (/^tons?$/.test(lower)) throw new Error('There are three tons. Say tonne, US ton or UK ton.');
  if (!found) {
    const quantities = Object.keys(UNITS).join(', ');
    throw new Error(`"${written}" is not a unit that I know. I convert ${quantities}; not currencies.`);
  }
  if (found.length > 1 && found[0]?.quantity === found[1]?.quantity) {
    throw new Error(`"${written}" may be ${found.map(({ symbol }) => symbol).join(' or ')}. Say which.`);
  }
  return found;
}

/** @param {string} name */
function plain(name) {
  return name
    .normalize('NFKC')
    .trim()
    .replace(/^(?:°|deg(?:ree)?s? ) ?(?=[cfk])/i, '')
    .replace(/(met|lit)re/gi, '$1er')
    .replace(/[.^]/g, '')
    .replace(/[\s_-]+/g, ' ');
}

/**
 * @param {number} value
 * @param {number} digits
 */
function round(value, digits) {
  return Number(value.toPrecision(digits));
}
