import {
  add,
  divide,
  factorial,
  fraction,
  fromLiteral,
  modulo,
  multiply,
  negate,
  power,
} from './arithmetic.mjs';
import { CONSTANTS, FUNCTIONS } from './functions.mjs';

/** @typedef {import('./arithmetic.mjs').Value} Value */

const NUMBER = /^\.?\d/;

/** Evaluates by recursive descent. The methods stand in order of precedence, loosest first. */
export class Parser {
  #tokens;
  #at = 0;

  /** @param {string[]} tokens */
  constructor(tokens) {
    this.#tokens = tokens;
  }

  evaluate() {
    const value = this.#sum();
    if (this.#next() !== '') throw this.#unexpected('an operator');
    return value;
  }

  /** @returns {Value} */
  #sum() {
    const start = this.#at;
    let value = this.#product();
    const ofPercentages = this.#readPercentage(start);
    for (let sign; (sign = this.#take('+', '-'));) {
      const from = this.#at;
      let term = this.#product();
      // As on a desk calculator, 80 + 15% is 92.
      if (this.#readPercentage(from) && !ofPercentages) term = multiply(term, value);
      value = add(value, sign === '-' ? negate(term) : term);
    }
    return value;
  }

  /** @returns {Value} */
  #product() {
    let value = this.#signed();
    for (;;) {
      if (this.#take('*', 'of')) value = multiply(value, this.#signed());
      else if (this.#take('/')) value = divide(value, this.#signed());
      else if (this.#take('mod', '%')) value = modulo(value, this.#signed());
      // 2(3 + 4) and 2pi multiply; "1 000" is more likely one number, so it is refused.
      else if (this.#opensOperand(this.#next())) value = multiply(value, this.#signed());
      else return value;
    }
  }

  /** @returns {Value} */
  #signed() {
    if (this.#take('-')) return negate(this.#signed());
    if (this.#take('+')) return this.#signed();
    const base = this.#suffixed();
    return this.#take('^') ? power(base, this.#signed()) : base;
  }

  /** @returns {Value} */
  #suffixed() {
    let value = this.#operand();
    for (;;) {
      // Before another operand, % is the remainder.
      const isRemainder = NUMBER.test(this.#next(1)) || this.#opensOperand(this.#next(1));
      if (!isRemainder && this.#take('%')) value = divide(value, fraction(100n));
      else if (this.#next(1) !== '!' && this.#take('!')) value = factorial(value);
      else if (this.#take('deg')) value = multiply(value, Math.PI / 180);
      else return value;
    }
  }

  /** @returns {Value} */
  #operand() {
    if (this.#take('(')) return this.#closed(this.#sum());
    const token = this.#next();
    const value = NUMBER.test(token) ? fromLiteral(token) : CONSTANTS.get(token);
    const callable = FUNCTIONS.get(token);
    if (value !== undefined) {
      this.#at++;
      return value;
    }
    if (!callable) throw this.#unexpected('a number');
    this.#at++;
    const [first, ...rest] = this.#take('(') ? this.#closed(this.#list()) : [this.#signed()];
    if (rest.length + 1 < callable.least || rest.length + 1 > callable.most) {
      throw new Error(`${token} cannot take ${rest.length + 1} argument${rest.length > 0 ? 's' : ''}.`);
    }
    return callable.apply(first, ...rest);
  }

  /** @returns {[Value, ...Value[]]} */
  #list() {
    const first = this.#sum();
    return this.#take(',') ? [first, ...this.#list()] : [first];
  }

  /**
   * @template T
   * @param {T} inside
   */
  #closed(inside) {
    if (!this.#take(')')) throw this.#unexpected('")"');
    return inside;
  }

  /** @param {string} token */
  #opensOperand(token) {
    return token === '(' || CONSTANTS.has(token) || FUNCTIONS.has(token);
  }

  /** @param {number} from Whether all that was read since this token is one number and "%". */
  #readPercentage(from) {
    return this.#at === from + 2 && this.#tokens[from + 1] === '%';
  }

  #next(ahead = 0) {
    return this.#tokens[this.#at + ahead] ?? '';
  }

  /** @param {string[]} choices */
  #take(...choices) {
    return choices.includes(this.#next()) ? this.#tokens[this.#at++] : undefined;
  }

  /** @param {string} expected */
  #unexpected(expected) {
    const token = this.#next();
    if (token === ',') return new Error('A comma is out of place. Write decimals with a point, as in 1.5.');
    if (/^[a-z]/.test(token)) {
      const known = [...CONSTANTS.keys(), ...FUNCTIONS.keys()].join(', ');
      return new Error(`"${token}" has no meaning here. Use numbers, + - * / ^ % mod ! deg, and ${known}.`);
    }
    return new Error(`Expected ${expected}, but ${token ? `found "${token}"` : 'the expression ends'}.`);
  }
}
