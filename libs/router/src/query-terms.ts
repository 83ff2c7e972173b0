import type { KeywordIndex } from './keyword-index.js';
import { gramsOf, isUnspaced, phrasesOf, wordsOf } from './terms.js';

/** Bounds the work that a pasted document can cause. */
const LONGEST_QUERY = 6000;
const MOST_WORDS = 256;

/** A value in a request suggests a skill with a parameter of its kind. */
const KINDS_OF_VALUE: [RegExp, string][] = [
  [
    /\b\d{4}[-/.]\d\d?[-/.]\d|\b\d\d?(?:st|nd|rd|th)\b|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? \d|\b(?:tomorrow|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b/i,
    'date',
  ],
  [/\b\d\d?:\d\d|\d ?[ap]m\b/i, 'time'],
  [/https?:\/\//i, 'url'],
  [/\w@\w+\.\w/, 'email'],
  [/\w\.(?:txt|md|csv|json|pdf|docx?|xlsx?|pptx?|png|jpe?g|log|zip)\b/i, 'file'],
];

/** Terms with their weights. */
export type Terms = Map<string, number>;

export interface QueryTerms {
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
  const inOrder = wordsOf(text);
  inOrder.splice(MOST_WORDS, inOrder.length - 2 * MOST_WORDS);
  const words: Terms = new Map();
  const grams: Terms = new Map();
  const counts = new Map<string, number>();
  for (const word of inOrder) counts.set(word, (counts.get(word) ?? 0) + 1);
  for (const [word, count] of counts) {
    const weight = weightOf(word) * ((2 * count) / (count + 1));
    words.set(word, weight);
    // A long word has more grams, but is no more of a match for it.
    const pieces = gramsOf(word);
    for (const gram of pieces) grams.set(gram, Math.max(grams.get(gram) ?? 0, weight / pieces.length));
  }
  for (const [pattern, kind] of KINDS_OF_VALUE)
    if (!words.has(kind) && pattern.test(text)) words.set(kind, 1);
  return { words, grams, phrases: new Map(phrasesOf(inOrder).map((phrase) => [phrase, 1])) };
}

/** The score of a skill that matched every term fully. */
export function massOf(terms: Terms, index: KeywordIndex): number {
  let mass = 0;
  for (const [term, weight] of terms) mass += weight * index.rarity(term);
  return mass;
}

function weightOf(word: string): number {
  // A number is nearly always an argument.
  if (/^\d/.test(word)) return 0.3;
  // Characters and their pairs overlap, so each carries a part of a word.
  if (isUnspaced(word)) return word.length === 1 ? 0.25 : 0.6;
  return 1;
}
