import { bitsSet } from './packed-vector.js';

/** How many of a request's dimensions are compared. Those near 0 would add more noise than news. */
const COMPARED = 192;
/** Enough binary digits to count to that. */
const DIGITS = 8;

/**
 * The sign of every vector in every dimension, one bit each, laid out by dimension so that one operation serves 32
 * skills. A search counts the signs that each skill shares with the request's strongest dimensions. It needs no
 * training, a change touches one slot, and the result does not depend on the order of loading.
 */
export class SignIndex {
  /** For each dimension, then a bit for each slot. */
  #signs: Int32Array[];
  #present = new Int32Array(0);
  /** How many numbers of each of those arrays are in use. */
  #words = 0;
  /** The last search's counts: digit `d` of 32 slots is at `word * DIGITS + d`. */
  #counts = new Int32Array(0);

  constructor(dimensions: number) {
    this.#signs = Array.from({ length: dimensions }, () => this.#present);
  }

  set(slot: number, vector: Float32Array): void {
    const [word, shift] = [slot >>> 5, slot & 31];
    if (word >= this.#present.length) this.#grow(2 * word + 8);
    this.#words = Math.max(this.#words, word + 1);
    this.#present[word]! |= 1 << shift;
    for (let at = 0; at < vector.length; at++) {
      const signs = this.#signs[at]!;
      signs[word] = (signs[word]! & ~(1 << shift)) | (Number(vector[at]! > 0) << shift);
    }
  }

  delete(slot: number): void {
    this.#present[slot >>> 5]! &= ~(1 << (slot & 31));
  }

  /** The visible slots that agree most: at least `count`, or all that there are. */
  near(query: Float32Array, count: number, isVisible: (slot: number) => boolean): number[] {
    const counts = this.#counts.fill(0, 0, this.#words * DIGITS);
    const strongest = strongestOf(query);
    for (let at = 0; at < strongest.length; at += 8) {
      // Where the dimensions run out, every slot is given an agreement.
      const eight = Array.from({ length: 8 }, (_, next) => strongest[at + next] ?? -1);
      const signs = eight.map((dimension) => this.#signs[dimension] ?? this.#present);
      addEight(
        counts,
        this.#words,
        signs,
        eight.map((dimension) => (query[dimension]! < 0 ? -1 : 0)),
      );
    }
    for (let wanted = count; ;) {
      const slots = this.#highest(wanted);
      const visible = slots.filter(isVisible);
      if (visible.length >= count || slots.length < wanted) return visible;
      wanted = Math.ceil((1.5 * count * slots.length) / (visible.length + 1)) + slots.length;
    }
  }

  /** The slots whose count is at least that of the `wanted`th, which is found digit by digit from the top. */
  #highest(wanted: number): number[] {
    const [counts, words] = [this.#counts, this.#words];
    const level = this.#present.slice(0, words);
    const above = new Int32Array(words);
    for (let digit = DIGITS - 1; digit >= 0; digit--) {
      let having = 0;
      for (let word = 0; word < words; word++)
        if (level[word]) having += bitsSet(level[word]! & counts[word * DIGITS + digit]!);
      const enough = having >= wanted;
      if (!enough) wanted -= having;
      for (let word = 0; word < words; word++) {
        const higher = level[word]! & counts[word * DIGITS + digit]!;
        if (!enough) above[word]! |= higher;
        level[word] = enough ? higher : level[word]! ^ higher;
      }
    }
    const slots: number[] = [];
    for (let word = 0; word < words; word++)
      for (let bits = above[word]! | level[word]!; bits !== 0; bits &= bits - 1)
        slots.push(32 * word + 31 - Math.clz32(bits & -bits));
    return slots;
  }

  #grow(words: number): void {
    const grown = (bits: Int32Array): Int32Array<ArrayBuffer> => {
      const larger = new Int32Array(words);
      larger.set(bits);
      return larger;
    };
    this.#signs = this.#signs.map(grown);
    this.#present = grown(this.#present);
    this.#counts = new Int32Array(words * DIGITS);
  }
}

function strongestOf(query: Float32Array): number[] {
  const least = query.map(Math.abs).sort()[Math.max(query.length >> 1, query.length - COMPARED)]!;
  const dimensions: number[] = [];
  for (let at = 0; at < query.length; at++) if (Math.abs(query[at]!) > least) dimensions.push(at);
  for (let at = 0; at < query.length; at++) if (Math.abs(query[at]!) === least) dimensions.push(at);
  return dimensions.slice(0, COMPARED);
}

/** Adds eight bits to each slot's count with carry-save adders (Harley and Seal). A flip of -1 inverts a dimension. */
function addEight(counts: Int32Array, words: number, signs: Int32Array[], flips: number[]): void {
  const [s0, s1, s2, s3, s4, s5, s6, s7] = signs as Eight<Int32Array>;
  const [f0, f1, f2, f3, f4, f5, f6, f7] = flips as Eight<number>;
  for (let word = 0, at = 0; word < words; word++, at += DIGITS) {
    let ones = counts[at]!;
    let twos = counts[at + 1]!;
    let a = s0[word]! ^ f0;
    let b = s1[word]! ^ f1;
    let first = carry(ones, a, b);
    ones ^= a ^ b;
    a = s2[word]! ^ f2;
    b = s3[word]! ^ f3;
    let second = carry(ones, a, b);
    ones ^= a ^ b;
    const earlier = carry(twos, first, second);
    twos ^= first ^ second;
    a = s4[word]! ^ f4;
    b = s5[word]! ^ f5;
    first = carry(ones, a, b);
    ones ^= a ^ b;
    a = s6[word]! ^ f6;
    b = s7[word]! ^ f7;
    second = carry(ones, a, b);
    const later = carry(twos, first, second);
    counts[at] = ones ^ a ^ b;
    counts[at + 1] = twos ^ first ^ second;
    let carried = carry(counts[at + 2]!, earlier, later);
    counts[at + 2]! ^= earlier ^ later;
    for (let digit = at + 3; digit < at + DIGITS; digit++) {
      const before = counts[digit]!;
      counts[digit] = before ^ carried;
      carried &= before;
    }
  }
}

type Eight<T> = [T, T, T, T, T, T, T, T];

function carry(a: number, b: number, c: number): number {
  return (a & b) | ((a ^ b) & c);
}
