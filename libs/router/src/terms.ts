import { stemmer } from 'stemmer';
import { STOP_CHARACTERS, STOP_WORDS } from './stop-words.js';

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー`;
const RUN = new RegExp(String.raw`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\p{L}\p{M}])+|\p{N}+`, 'gu');
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u');
const CASE_CHANGE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LONGEST_WORD = 40;
const GRAM_LENGTH = 4;
const GRAM_MARK = '#';
const PHRASE_MARK = '+';

/** Emptied when full: keeping an order of use would cost more than stemming again. */
const cache = new Map<string, string[]>();
const MOST_CACHED = 100_000;

export function isUnspaced(term: string): boolean {
  return STARTS_UNSPACED.test(term);
}

/** The runs of letters or digits in a text. The signs of arithmetic are read out as words. */
function runsOf(text: string): string[] {
  const spoken = text
    .normalize('NFKC')
    .replace(/(?<=\d)%/g, ' percent ')
    .replace(/(?<=[\d)])(?: ?[*×÷^+] ?| [-/x] )(?=[\d(])/g, ' calculate ');
  return spoken.match(RUN) ?? [];
}

/**
 * The searchable words of a text, in order: stems, with identifiers split at changes of case.
 * A script without spaces gives each character and each pair, so it needs no dictionary.
 */
export function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const run of runsOf(text)) {
    let found = cache.get(run);
    if (!found && isUnspaced(run)) found = charactersAndPairs(run);
    if (!found) {
      if (run.length > LONGEST_WORD * 3) continue;
      if (cache.size === MOST_CACHED) cache.clear();
      const copy = detached(run);
      cache.set(copy, (found = stemsOf(copy)));
    }
    for (const word of found) words.push(word);
  }
  return words;
}

/** Pieces of a word, which match across misspellings, compounds and what the stemmer misses. */
export function gramsOf(word: string): string[] {
  if (word.length < GRAM_LENGTH - 1 || /^\d/.test(word)) return [];
  const padded = `_${word}_`;
  const grams: string[] = [];
  for (let at = 0; at + GRAM_LENGTH <= padded.length; at++) {
    grams.push(GRAM_MARK + padded.slice(at, at + GRAM_LENGTH));
  }
  return grams;
}

/** Each word with the next, so that a phrase counts for more than its words apart. */
export function phrasesOf(words: string[]): string[] {
  const spaced = words.filter((word) => !isUnspaced(word));
  return spaced.slice(1).map((word, at) => `${PHRASE_MARK}${spaced[at]} ${word}`);
}

/** False for a gram or a phrase. */
export function isWord(term: string): boolean {
  return term[0] !== GRAM_MARK && term[0] !== PHRASE_MARK;
}

/** V8 keeps a whole text alive for as long as any substring of it is; a copy lets the text go. */
export function detached(text: string): string {
  return Buffer.from(text, 'utf16le').toString('utf16le');
}

function stemsOf(run: string): string[] {
  const parts = run.split(CASE_CHANGE);
  // "GitHub" must also match "github".
  if (parts.length === 2) parts.push(run);
  return parts
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part) && part.length <= LONGEST_WORD)
    .map((part) => stemmer(part.normalize('NFD').replace(/[\u0300-\u036f]/g, '')));
}

function charactersAndPairs(run: string): string[] {
  const words: string[] = [];
  let previous = '';
  for (const character of run) {
    if (previous) words.push(previous + character);
    if (!STOP_CHARACTERS.has(character)) words.push(character);
    previous = character;
  }
  return words;
}
