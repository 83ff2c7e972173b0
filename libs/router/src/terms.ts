/**
 * A word, a piece of a word or a pair of words, as a hash, so that an index holds no strings. Words are odd and the
 * rest even. Among 100,000 different words, one in 20,000 shares its hash, and then matches a little more than it should.
 */
export type Term = number;

/** Terms with their weights. */
export type Terms = Map<Term, number>;

const GRAM_LENGTH = 4;

export function termOf(word: string): Term {
  return hashOf(word, 0, word.length) | 1;
}

/** Pieces of a word, which match across misspellings, compounds and what the stemmer misses. */
export function gramsOf(word: string): Term[] {
  if (word.length < GRAM_LENGTH - 1) return [];
  const padded = `_${word}_`;
  const grams: Term[] = [];
  for (let at = 0; at + GRAM_LENGTH <= padded.length; at++)
    grams.push(hashOf(padded, at, at + GRAM_LENGTH) & ~1);
  return grams;
}

export function phraseOf(first: Term, second: Term): Term {
  return mixed(mixed(first) ^ second) & ~1;
}

export function isWord(term: Term): boolean {
  return (term & 1) === 1;
}

function hashOf(text: string, start: number, end: number): number {
  let hash = 1;
  for (let at = start; at < end; at++) hash = mixed(hash ^ text.charCodeAt(at));
  return hash;
}

/** MurmurHash3's last step: each bit of the input moves every bit of the output. */
function mixed(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}
