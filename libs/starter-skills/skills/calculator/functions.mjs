import { add, divide, factorial, floor, fraction, multiply, negate, power, toFloat } from './arithmetic.mjs';

/** @typedef {import('./arithmetic.mjs').Value} Value */
/** @typedef {{ least: number, most: number, apply: (first: Value, ...rest: Value[]) => Value }} Callable */

export const CONSTANTS = new Map([
  ['pi', Math.PI],
  ['e', Math.E],
]);

/** @type {(apply: Callable['apply'], least?: number, most?: number) => Callable} */
const callable = (apply, least = 1, most = least) => ({ apply, least, most });

/** @param {(x: number) => number} apply */
const ofFloat = (apply) => callable((x) => apply(toFloat(x)));

/** Pi as a float is a little off, which would leave sin(pi) at 1e-16 and tan(pi/2) finite. */
const ofAngle = (/** @type {(x: number) => number} */ apply) =>
  ofFloat((x) => {
    const y = apply(x);
    return Math.abs(y) > 1e15 ? Infinity : Math.abs(y) < 1e-15 * Math.min(Math.abs(x), 1000) ? 0 : y;
  });

/**
 * Halves go away from zero, as in a spreadsheet.
 * @type {(x: Value, places?: Value) => Value}
 */
function round(x, places = fraction(0n)) {
  if (toFloat(x) < 0) return negate(round(negate(x), places));
  const scale = power(fraction(10n), places);
  return divide(floor(add(multiply(x, scale), fraction(1n, 2n))), scale);
}

/** @type {Map<string, Callable>} */
export const FUNCTIONS = new Map(
  Object.entries({
    sqrt: ofFloat(Math.sqrt),
    cbrt: ofFloat(Math.cbrt),
    exp: ofFloat(Math.exp),
    ln: ofFloat(Math.log),
    log: callable((x, base = 10) => Math.log10(toFloat(x)) / Math.log10(toFloat(base)), 1, 2),
    log2: ofFloat(Math.log2),
    log10: ofFloat(Math.log10),
    sin: ofAngle(Math.sin),
    cos: ofAngle(Math.cos),
    tan: ofAngle(Math.tan),
    asin: ofFloat(Math.asin),
    acos: ofFloat(Math.acos),
    atan: ofFloat(Math.atan),
    abs: callable((x) => (toFloat(x) < 0 ? negate(x) : x)),
    floor: callable(floor),
    ceil: callable((x) => negate(floor(negate(x)))),
    round: callable(round, 1, 2),
    pow: callable(power, 2),
    factorial: callable(factorial),
    min: callable((...all) => all.reduce((a, b) => (toFloat(add(b, negate(a))) < 0 ? b : a)), 1, Infinity),
    max: callable((...all) => all.reduce((a, b) => (toFloat(add(b, negate(a))) > 0 ? b : a)), 1, Infinity),
  }),
);
