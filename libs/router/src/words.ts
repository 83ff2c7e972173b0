import { stemmer } from 'stemmer';
import { STOP_CHARACTERS, STOP_WORDS } from './stop-words.js';
import { gramsOf, phraseOf, termOf, type Term } from './terms.js';

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー`;
const RUN = new RegExp(String.raw`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\p{L}\p{M}])+|\p{N}+`, 'gu');
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u');
const CASE_CHANGE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LONGEST_WORD = 40;

export interface Word {
  text: string;
  term: Term;
  grams: Term[];
  kind: 'spaced' | 'number' | 'unspaced';
}

/** Emptied when full: keeping an order of use would cost more than stemming again. */
const cache = new Map<string, Word[]>();
const MOST_CACHED = 50_000;

export function isUnspaced(term: string): boolean {
  return STARTS_UNSPACED.test(term);
}

/** The runs of letters or digits in a text. The signs of arithmetic are read out as words. */
function runsOf(text: string): string[] {
  const ascii = !/[\x80-\uffff]/.test(text);
  const spoken = (ascii ? text : text.normalize('NFKC'))
    .replace(/%(?<=\d%)/g, ' percent ')
    .replace(/([\d)])(?: ?[*×÷^+] ?| [-/x] )(?=[\d(])/g, '$1 calculate ');
  // The general pattern is several times slower.
  return spoken.match(ascii ? /[A-Za-z]+|\d+/g : RUN) ?? [];
}

/**
 * The searchable words of a text, in order: stems, with identifiers split at changes of case.
 * A script without spaces gives each character and each pair, so it needs no dictionary.
 */
export function readWords(text: string): Word[] {
  const words: Word[] = [];
  for (const run of runsOf(text)) {
    let found = cache.get(run);
    if (!found && isUnspaced(run)) found = charactersAndPairs(run).map((piece) => wordOf(piece, 'unspaced'));
    if (!found) {
      if (run.length > LONGEST_WORD * 3) continue;
      if (cache.size === MOST_CACHED) cache.clear();
      const copy = detached(run);
      found = stemsOf(copy).map((stem) => wordOf(stem, /^\d/.test(stem) ? 'number' : 'spaced'));
      cache.set(copy, found);
    }
    for (const word of found) words.push(word);
  }
  return words;
}

export function wordsOf(text: string): string[] {
  return readWords(text).map((word) => word.text);
}

export function wordOf(text: string, kind: Word['kind']): Word {
  return { text, term: termOf(text), grams: kind === 'number' ? [] : gramsOf(text), kind };
}

/** Each word with the next, so that a phrase counts for more than its words apart. */
export function phrasesOf(words: Word[]): Term[] {
  const spaced = words.filter(({ kind }) => kind !== 'unspaced');
  return spaced.slice(1).map(({ term }, at) => phraseOf(spaced[at]!.term, term));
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
