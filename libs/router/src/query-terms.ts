import type { Terms } from './terms.js';
import { phrasesOf, readWords, wordOf, type Word } from './words.js';

/** Bounds the work that a pasted document can cause. */
const LONGEST_QUERY = 6000;
const MOST_WORDS = 256;

/** A value in a request suggests a skill with a parameter of its kind. */
const KINDS_OF_VALUE: [RegExp, Word][] = [
  [
    /\b\d{4}[-/.]\d\d?[-/.]\d|\b\d\d?(?:st|nd|rd|th)\b|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? \d|\b(?:tomorrow|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b/i,
    wordOf('date', 'spaced'),
  ],
  [/\b\d\d?:\d\d|\d ?[ap]m\b/i, wordOf('time', 'spaced')],
  [/https?:\/\//i, wordOf('url', 'spaced')],
  [/\w@\w+\.\w/, wordOf('email', 'spaced')],
  [/\w\.(?:txt|md|csv|json|pdf|docx?|xlsx?|pptx?|png|jpe?g|log|zip)\b/i, wordOf('file', 'spaced')],
];

export interface QueryTerms {
  /** Each of `words` once, in order. */
  distinct: Word[];
  words: Terms;
  grams: Terms;
  phrases: Terms;
}

/** What is asked stands at the start or the end of a long message; the middle is its material. */
export function abridge(text: string): string {
  const half = LONGEST_QUERY / 2;
  return text.length <= LONGEST_QUERY ? text : `${text.slice(0, half)}\n${text.slice(-half)}`;
}

export function termsOfQuery(message: string): QueryTerms {
  const text = abridge(message);
  const inOrder = readWords(text);
  inOrder.splice(MOST_WORDS, inOrder.length - 2 * MOST_WORDS);
  const distinct: Word[] = [];
  const words: Terms = new Map();
  const grams: Terms = new Map();
  const phrases: Terms = new Map();
  for (const word of inOrder) {
    const count = words.get(word.term) ?? 0;
    if (count === 0) distinct.push(word);
    words.set(word.term, count + 1);
  }
  for (const word of distinct) {
    const count = words.get(word.term)!;
    const weight = weightOf(word) * ((2 * count) / (count + 1));
    words.set(word.term, weight);
    // A long word has more grams, but is no more of a match for it.
    const each = weight / word.grams.length;
    for (const gram of word.grams) if (each > (grams.get(gram) ?? 0)) grams.set(gram, each);
  }
  for (const [pattern, kind] of KINDS_OF_VALUE) {
    if (words.has(kind.term) || !pattern.test(text)) continue;
    words.set(kind.term, 1);
    distinct.push(kind);
  }
  for (const phrase of phrasesOf(inOrder)) phrases.set(phrase, 1);
  return { distinct, words, grams, phrases };
}

function weightOf({ kind, text }: Word): number {
  // A number is nearly always an argument.
  if (kind === 'number') return 0.3;
  // Characters and their pairs overlap, so each carries a part of a word.
  if (kind === 'unspaced') return text.length === 1 ? 0.25 : 0.6;
  return 1;
}
