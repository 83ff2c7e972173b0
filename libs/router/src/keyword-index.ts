import type { SkillTerm } from './skill-terms.js';
import { detached } from './terms.js';

const LEVELS = 255;
/** Counted in as if they held no term, since a handful of skills says little about what is rare. */
const UNSEEN_SKILLS = 10;

/** The skills that hold one term. Each entry is `slot << 8 | weight`, in no particular order. */
interface Postings {
  id: number;
  term: string;
  entries: Uint32Array;
  length: number;
}

/** An inverted index over numbered slots. A change touches only the changed skill's own terms. */
export class KeywordIndex {
  readonly #byTerm = new Map<string, Postings>();
  readonly #byId: (Postings | undefined)[] = [];
  readonly #freeIds: number[] = [];
  /** For each slot, `term id << 8 | field bits`, ascending. */
  readonly #termsBySlot: (Uint32Array | undefined)[] = [];
  #size = 0;

  add(slot: number, terms: Map<string, SkillTerm>): void {
    const own = new Uint32Array(terms.size);
    let at = 0;
    for (const [term, { weight, fields }] of terms) {
      const postings = this.#byTerm.get(term) ?? this.#addTerm(detached(term));
      if (postings.length === postings.entries.length) {
        const larger = new Uint32Array(Math.ceil(postings.length * 1.5));
        larger.set(postings.entries);
        postings.entries = larger;
      }
      postings.entries[postings.length++] = (slot << 8) | Math.ceil(weight * LEVELS);
      own[at++] = (postings.id << 8) | fields;
    }
    this.#termsBySlot[slot] = own.sort();
    this.#size++;
  }

  remove(slot: number): void {
    for (const own of this.#termsBySlot[slot]!) {
      const postings = this.#byId[own >>> 8]!;
      let at = --postings.length;
      while (postings.entries[at]! >>> 8 !== slot) at--;
      postings.entries[at] = postings.entries[postings.length]!;
      if (postings.length > 0) continue;
      this.#byTerm.delete(postings.term);
      this.#byId[postings.id] = undefined;
      this.#freeIds.push(postings.id);
    }
    this.#termsBySlot[slot] = undefined;
    this.#size--;
  }

  /** Inverse document frequency, scaled to be 1 for a term that no skill holds, in any catalog. */
  rarity(term: string): number {
    return this.#rarityAt(this.#byTerm.get(term)?.length ?? 0);
  }

  /** Adds each skill's score for the weighted terms to `scores`, which is indexed by slot. */
  score(query: Map<string, number>, scores: Float32Array): void {
    for (const [term, weight] of query) {
      const postings = this.#byTerm.get(term);
      if (!postings) continue;
      const { entries, length } = postings;
      const scale = (weight * this.#rarityAt(length)) / LEVELS;
      for (let at = 0; at < length; at++) {
        const entry = entries[at]!;
        scores[entry >>> 8]! += scale * (entry & LEVELS);
      }
    }
  }

  /** Visits those of the skill's terms that are in any of `fields`, in no particular order. */
  forEachTerm(
    slot: number,
    fields: number,
    visit: (term: string, fields: number, rarity: number) => void,
  ): void {
    for (const own of this.#termsBySlot[slot]!) {
      if (!(own & fields)) continue;
      const postings = this.#byId[own >>> 8]!;
      visit(postings.term, own & 0xff, this.#rarityAt(postings.length));
    }
  }

  /** The bits of the skill's fields that hold the term. */
  fieldsOf(slot: number, term: string): number {
    const id = this.#byTerm.get(term)?.id;
    if (id === undefined) return 0;
    const own = this.#termsBySlot[slot]!;
    let low = 0;
    let high = own.length - 1;
    while (low <= high) {
      const middle = (low + high) >>> 1;
      const found = own[middle]! >>> 8;
      if (found === id) return own[middle]! & 0xff;
      if (found < id) low = middle + 1;
      else high = middle - 1;
    }
    return 0;
  }

  #rarityAt(frequency: number): number {
    const size = this.#size + UNSEEN_SKILLS;
    return Math.log(size / (frequency + 0.5)) / Math.log(size / 0.5);
  }

  #addTerm(term: string): Postings {
    const id = this.#freeIds.pop() ?? this.#byId.length;
    const postings = { id, term, entries: new Uint32Array(2), length: 0 };
    this.#byTerm.set(term, postings);
    this.#byId[id] = postings;
    return postings;
  }
}
