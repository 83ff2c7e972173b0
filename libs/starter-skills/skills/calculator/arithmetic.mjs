/**
 * Values are exact fractions for as long as they can be, so that 0.1 + 0.2 is 0.3 and 2^64 keeps every digit.
 * A root, a logarithm or a trigonometric function makes a float, and what is worked out from a float is one.
 * @typedef {{ top: bigint, bottom: bigint }} Fraction In lowest terms, with a positive `bottom`.
 * @typedef {Fraction | number} Value
 */

/** Larger fractions become floats, which bounds the time that any expression takes. */
const MAX_DIGITS = 300;
const LIMIT = 10n ** BigInt(MAX_DIGITS);
const SHOWN_DIGITS = 15;

/**
 * @param {bigint} top
 * @param {bigint} [bottom]
 * @returns {Value}
 */
export function fraction(top, bottom = 1n) {
  if (bottom === 0n) throw new Error('That divides by zero.');
  let [a, b] = [top, bottom];
  while (b !== 0n) [a, b] = [b, a % b];
  const common = a < 0n === bottom < 0n ? a : -a;
  const value = { top: top / common, bottom: bottom / common };
  return value.top > LIMIT || -value.top > LIMIT || value.bottom > LIMIT ? toFloat(value) : value;
}

/** @param {string} literal Such as "12.5" or "1e-3". */
export function fromLiteral(literal) {
  const [digits = '', exponent = 0] = literal.split('e');
  const [whole = '', decimals = ''] = digits.split('.');
  const shift = Number(exponent) - decimals.length;
  if (Math.abs(shift) > MAX_DIGITS) return Number(literal);
  const [top, scale] = [BigInt(whole + decimals), 10n ** BigInt(Math.abs(shift))];
  return shift < 0 ? fraction(top, scale) : fraction(top * scale);
}

/** @param {Value} value */
export function toFloat(value) {
  if (typeof value === 'number') return value;
  // Through decimal text, as either half alone may be too large for a float.
  const shift = Math.max(0, String(value.bottom).length - String(value.top).length + 25);
  return Number(`${(value.top * 10n ** BigInt(shift)) / value.bottom}e-${shift}`);
}

/**
 * @param {(a: Fraction, b: Fraction) => Value} exact
 * @param {(a: number, b: number) => number} float
 * @returns {(a: Value, b: Value) => Value}
 */
function operation(exact, float) {
  return (a, b) =>
    typeof a === 'number' || typeof b === 'number' ? float(toFloat(a), toFloat(b)) : exact(a, b);
}

export const add = operation(
  (a, b) => fraction(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom),
  (a, b) => a + b,
);

export const multiply = operation(
  (a, b) => fraction(a.top * b.top, a.bottom * b.bottom),
  (a, b) => a * b,
);

export const divide = operation(
  (a, b) => fraction(a.top * b.bottom, a.bottom * b.top),
  (a, b) => a / b,
);

export const power = operation(
  (base, exponent) => {
    const times = exponent.top < 0n ? -exponent.top : exponent.top;
    const digits = Number(times) * Math.max(String(base.top).length, String(base.bottom).length);
    if (exponent.bottom !== 1n || digits > 4 * MAX_DIGITS) return toFloat(base) ** toFloat(exponent);
    const [top, bottom] = [base.top ** times, base.bottom ** times];
    return exponent.top < 0n ? fraction(bottom, top) : fraction(top, bottom);
  },
  (a, b) => a ** b,
);

/** @param {Value} value */
export function negate(value) {
  return multiply(value, fraction(-1n));
}

/** @param {Value} value */
export function floor(value) {
  if (typeof value === 'number') return Math.floor(value);
  return fraction(value.top / value.bottom - (value.top % value.bottom < 0n ? 1n : 0n));
}

/**
 * The result has the sign of the divisor, as in a spreadsheet.
 * @type {(a: Value, b: Value) => Value}
 */
export const modulo = (a, b) => add(a, negate(multiply(b, floor(divide(a, b)))));

/** @param {Value} value */
export function factorial(value) {
  const count = toFloat(value);
  if (!Number.isInteger(count) || count < 0 || count > 170) {
    throw new Error('A factorial needs a whole number from 0 to 170.');
  }
  let product = 1n;
  for (let factor = 2n; factor <= count; factor++) product *= factor;
  return fraction(product);
}

/**
 * The value in decimal, and whether that is all of it.
 * @param {Value} value
 */
export function format(value) {
  if (typeof value !== 'number' && value.bottom === 1n) return { text: String(value.top), exact: true };
  const float = toFloat(value);
  if (Number.isNaN(float)) throw new Error('That has no real value, as with the root of a negative number.');
  if (!Number.isFinite(float)) throw new Error('The result is infinite, or too large to work out.');
  const text = String(Number(float.toPrecision(SHOWN_DIGITS)));
  const shown = fromLiteral(text);
  const exact =
    typeof value === 'number' ? Number.isSafeInteger(value) : toFloat(add(value, negate(shown))) === 0;
  return { text, exact };
}
