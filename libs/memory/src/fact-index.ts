import { isUnspaced, wordsOf, type PackedVector } from '@hermes/router';
import type { StoredFact } from './fact-store.js';
import { expiryOf, USER, type Fact, type Lifetimes } from './fact.js';
import { closest, decodeVectors, passagesOf, roughlyClosestTo } from './passages.js';
import { cueOf } from './topics.js';

const [K1, B] = [1.2, 0.75];
/** Counted in as if they held no term, since a handful of facts says little about what is rare. */
const UNSEEN_FACTS = 10;
/** Among more facts than this, a rough cosine will do for those that score too low to be recalled. */
const MANY_FACTS = 1000;
const HOPELESS_SCORE = 0.3;
/** They say that something is asked, not what. */
const ASKING =
  /\b(?:where|when|tell me|remind me|you (?:know|remember|recall))\b|什么|哪[里儿个些]?|怎么样?|多少|请问|告诉我|[还你]记得|知道|帮我|一下/gi;

interface Entry {
  fact: Fact;
  expiry: number;
  /** The words of each passage, each once. */
  passages: string[][];
  length: number;
  /** The words of its subject and topic. */
  about: string[];
  cue: RegExp | undefined;
  /** Undefined until it has been embedded. */
  vectors: PackedVector[] | undefined;
  /** Its BM25 score, and the rarity of the words that it holds. They are 0 except within `weigh`. */
  score: number;
  held: number;
}

export interface Evidence {
  fact: Fact;
  /** About the share of the request's words that it holds, rare ones counting for more. */
  keywords: number;
  /** The share of its subject and topic that the request names; 1 if the request is a cue for it. */
  named: number;
  /** The cosine with its closest passage, if both have vectors. */
  meaning: number | undefined;
}

/** One user's facts, in this process. */
export class FactIndex {
  private readonly entries = new Map<string, Entry>();
  private readonly postings = new Map<string, Map<Entry, number>>();
  /** The facts that have no vectors yet, by id. */
  readonly unembedded = new Map<string, Fact>();
  private words = 0;

  /** Vectors of any other model than `embedder` are passed over. */
  constructor(
    private readonly embedder: string | undefined,
    private readonly lifetimes: Lifetimes,
  ) {}

  get size(): number {
    return this.entries.size;
  }

  /** Those that have not expired. */
  facts(): Fact[] {
    const now = Date.now();
    return [...this.entries.values()].filter(({ expiry }) => now <= expiry).map(({ fact }) => fact);
  }

  put({ embedder, vectors, ...fact }: StoredFact): void {
    this.remove(fact.id);
    if (fact.forgottenAt) return;
    const passages = passagesOf(fact).map(termsOf);
    const words = passages.flat();
    const entry: Entry = {
      fact,
      expiry: expiryOf(fact, this.lifetimes),
      passages: passages.map((some) => [...new Set(some)]),
      length: words.length,
      about: termsOf(`${fact.subject === USER ? '' : fact.subject} ${fact.topic}`),
      cue: fact.subject === USER ? cueOf(fact) : undefined,
      vectors: vectors && embedder === this.embedder ? decodeVectors(vectors, passages.length) : undefined,
      score: 0,
      held: 0,
    };
    this.entries.set(fact.id, entry);
    if (!entry.vectors) this.unembedded.set(fact.id, fact);
    this.words += words.length;
    for (const word of words) {
      const counts = this.postings.get(word) ?? new Map<Entry, number>();
      this.postings.set(word, counts.set(entry, (counts.get(entry) ?? 0) + 1));
    }
  }

  /** What speaks for each fact that has not expired. */
  weigh(request: string, vector: Float32Array | undefined): Evidence[] {
    const asked = new Set(termsOf(request.replace(ASKING, ' ')));
    const rarities = this.scoreWords(asked);
    const whole = [...rarities.values()].reduce((sum, rarity) => sum + rarity, 0);
    const heldBy = (passage: string[]): number =>
      passage.reduce((sum, word) => sum + (rarities.get(word) ?? 0), 0);
    const roughly = vector && this.size > MANY_FACTS ? roughlyClosestTo(vector) : undefined;
    const cued = new Map<RegExp, boolean>();
    const now = Date.now();
    const evidence: Evidence[] = [];
    for (const entry of this.entries.values()) {
      const { fact, expiry, passages, about, cue, vectors, score, held } = entry;
      entry.score = entry.held = 0;
      if (now > expiry) continue;
      let keywords = 0;
      let named = 0;
      let meaning: number | undefined;
      if (score > 0) {
        keywords = (score + (passages.length === 1 ? held : Math.max(...passages.map(heldBy)))) / 2 / whole;
        if (about.length > 0) named = about.filter((word) => asked.has(word)).length / about.length;
      }
      if (cue && !cued.has(cue)) cued.set(cue, cue.test(request));
      if (cue && cued.get(cue)) named = 1;
      if (vector && vectors?.length) {
        const rough = roughly?.(vectors) ?? Infinity;
        meaning = rough + keywords < HOPELESS_SCORE ? rough : closest(vector, vectors);
      }
      evidence.push({ fact, keywords, named, meaning });
    }
    return evidence;
  }

  /** Fills in `score` and `held` of the entries that hold any of the words. Returns each word's rarity. */
  private scoreWords(words: Set<string>): Map<string, number> {
    const rarities = new Map<string, number>();
    const meanLength = this.words / this.size;
    for (const word of words) {
      const counts = this.postings.get(word);
      // Most pairs of characters are no word, so one that no fact holds is not counted as missed.
      if (!counts && word.length > 1 && isUnspaced(word)) continue;
      const holders = counts?.size ?? 1;
      const rarity = Math.log(1 + (this.size + UNSEEN_FACTS - holders + 0.5) / (holders + 0.5));
      rarities.set(word, rarity);
      counts?.forEach((count, entry) => {
        const damping = K1 * (1 - B + (B * entry.length) / meanLength);
        entry.score += (rarity * count * (K1 + 1)) / (count + damping);
        entry.held += rarity;
      });
    }
    return rarities;
  }

  private remove(id: string): void {
    const entry = this.entries.get(id);
    if (!entry) return;
    this.entries.delete(id);
    this.unembedded.delete(id);
    this.words -= entry.length;
    for (const word of entry.passages.flat()) {
      const counts = this.postings.get(word);
      if (counts?.delete(entry) && counts.size === 0) this.postings.delete(word);
    }
  }
}

function termsOf(text: string): string[] {
  return wordsOf(text.replace(/\b(fav|col)our/gi, '$1or').replaceAll('的', ' '));
}
