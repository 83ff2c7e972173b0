import { isUnspaced, pack, wordsOf, type PackedVector } from '@hermes/router';
import type { StoredFact } from './fact-store.js';
import { USER, type Fact } from './fact.js';
import { closest, decodeVectors, passagesOf, roughlyClosest } from './passages.js';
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
  /** The words of each passage. */
  passages: string[][];
  length: number;
  /** The words of its subject and topic. */
  about: string[];
  cue: RegExp | undefined;
  /** Undefined until it has been embedded. */
  vectors: PackedVector[] | undefined;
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
  private words = 0;

  /** Vectors of any other model than `embedder` are passed over. */
  constructor(private readonly embedder: string | undefined) {}

  get size(): number {
    return this.entries.size;
  }

  facts(): Fact[] {
    return Array.from(this.entries.values(), ({ fact }) => fact);
  }

  unembedded(): Fact[] {
    return [...this.entries.values()].filter(({ vectors }) => !vectors).map(({ fact }) => fact);
  }

  put({ embedder, vectors, ...fact }: StoredFact): void {
    this.remove(fact.id);
    if (fact.forgottenAt) return;
    const passages = passagesOf(fact).map(termsOf);
    const words = passages.flat();
    const entry: Entry = {
      fact,
      passages,
      length: words.length,
      about: termsOf(`${fact.subject === USER ? '' : fact.subject} ${fact.topic}`),
      cue: fact.subject === USER ? cueOf(fact) : undefined,
      vectors: vectors && embedder === this.embedder ? decodeVectors(vectors, passages.length) : undefined,
    };
    this.entries.set(fact.id, entry);
    this.words += words.length;
    for (const word of words) {
      const counts = this.postings.get(word) ?? new Map<Entry, number>();
      this.postings.set(word, counts.set(entry, (counts.get(entry) ?? 0) + 1));
    }
  }

  /** What speaks for each fact. */
  weigh(request: string, vector: Float32Array | undefined): Evidence[] {
    const asked = new Set(termsOf(request.replace(ASKING, ' ')));
    const rarities = new Map<string, number>();
    const bm25 = new Map<Entry, number>();
    let whole = 0;
    for (const word of asked) {
      const counts = this.postings.get(word);
      // Most pairs of characters are no word, so one that no fact holds is not counted as missed.
      if (!counts && word.length > 1 && isUnspaced(word)) continue;
      const holders = counts?.size ?? 1;
      const rarity = Math.log(1 + (this.size + UNSEEN_FACTS - holders + 0.5) / (holders + 0.5));
      rarities.set(word, rarity);
      whole += rarity;
      for (const [entry, count] of counts ?? []) {
        const damping = K1 * (1 - B + (B * entry.length * this.size) / this.words);
        bm25.set(entry, (bm25.get(entry) ?? 0) + (rarity * count * (K1 + 1)) / (count + damping));
      }
    }

    const held = (passage: string[]): number =>
      passage.reduce(
        (sum, word, at) =>
          sum + (rarities.has(word) && passage.indexOf(word) === at ? rarities.get(word)! : 0),
        0,
      );
    const packed = vector && this.size > MANY_FACTS ? pack(vector) : undefined;
    const meaningOf = (vectors: PackedVector[] | undefined, keywords: number): number | undefined => {
      if (!vector || !vectors?.length) return undefined;
      const rough = packed ? roughlyClosest(packed, vectors) : Infinity;
      return rough + keywords < HOPELESS_SCORE ? rough : closest(vector, vectors);
    };
    const cued = new Map<RegExp, boolean>();
    return Array.from(this.entries.values(), (entry): Evidence => {
      const { fact, passages, about, cue, vectors } = entry;
      const score = bm25.get(entry);
      if (cue && !cued.has(cue)) cued.set(cue, cue.test(request));
      const named =
        score && about.length > 0 ? about.filter((word) => asked.has(word)).length / about.length : 0;
      const keywords = score ? (score + Math.max(...passages.map(held))) / 2 / whole : 0;
      return {
        fact,
        keywords,
        named: cue && cued.get(cue) ? 1 : named,
        meaning: meaningOf(vectors, keywords),
      };
    });
  }

  private remove(id: string): void {
    const entry = this.entries.get(id);
    if (!entry) return;
    this.entries.delete(id);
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
