import { Lists } from './lists.js';
import type { SkillTerm } from './skill-terms.js';
import { isWord, type Term, type Terms } from './terms.js';

/** A skill's weight for a term is kept in one byte. */
export const LEVELS = 255;
/** Counted in as if they held no term, since a handful of skills says little about what is rare. */
const UNSEEN_SKILLS = 10;
/** A map that grows copies itself in one go, which for a million terms would hold up the process. */
const SHARD_BITS = 5;

/** A term of a request that some skill holds. */
export interface Sought {
  /** The index's number for the term. */
  id: number;
  /** Its weight in the request, times its rarity. */
  worth: number;
  holders: number;
}

/** An inverted index over numbered slots. A change touches only the changed skill's own terms. */
export class KeywordIndex {
  /** For each term's id, `slot << 8 | level`, ascending. */
  readonly postings = new Lists();
  /** For each slot, `id << 8 | level` of every term. */
  readonly terms = new Lists();
  /** For each slot, `id << 8 | field bits` of every word. */
  readonly #words = new Lists();
  readonly #ids = Array.from({ length: 2 ** SHARD_BITS }, () => new Map<Term, number>());
  readonly #termById: Term[] = [];
  readonly #freeIds: number[] = [];
  #size = 0;
  #logSize = Math.log(UNSEEN_SKILLS);

  add(slot: number, terms: Map<Term, SkillTerm>): void {
    const own: number[] = [];
    const words: number[] = [];
    terms.forEach(({ weight, fields }, term) => {
      const id = this.#idsNear(term).get(term) ?? this.#addTerm(term);
      const level = Math.ceil(weight * LEVELS);
      this.postings.insert(id, slot * 256 + level);
      own.push((id << 8) | level);
      if (isWord(term)) words.push((id << 8) | fields);
    });
    this.terms.set(slot, own);
    this.#words.set(slot, words);
    this.#logSize = Math.log(++this.#size + UNSEEN_SKILLS);
  }

  remove(slot: number): void {
    const start = this.terms.start(slot);
    for (const own of this.terms.page(slot).subarray(start, start + this.terms.length(slot))) {
      const id = own >>> 8;
      this.postings.remove(id, slot * 256);
      if (this.postings.length(id) > 0) continue;
      this.#idsNear(this.termAt(id)).delete(this.termAt(id));
      this.#freeIds.push(id);
    }
    this.terms.clear(slot);
    this.#words.clear(slot);
    this.#logSize = Math.log(--this.#size + UNSEEN_SKILLS);
  }

  idOf(term: Term): number | undefined {
    return this.#idsNear(term).get(term);
  }

  termAt(id: number): Term {
    return this.#termById[id]!;
  }

  /** Inverse document frequency, scaled to be 1 for a term that no skill holds, in any catalog. */
  rarityAt(id: number): number {
    return (this.#logSize - Math.log(this.postings.length(id) + 0.5)) / (this.#logSize + Math.LN2);
  }

  /** Those of the terms that some skill holds. */
  seek(terms: Terms): Sought[] {
    const sought: Sought[] = [];
    terms.forEach((weight, term) => {
      const id = this.idOf(term);
      if (id !== undefined)
        sought.push({ id, worth: weight * this.rarityAt(id), holders: this.postings.length(id) });
    });
    return sought;
  }

  /** The score of a skill that matched every term fully. */
  massOf(terms: Terms): number {
    let mass = 0;
    terms.forEach((weight, term) => {
      const id = this.idOf(term);
      mass += id === undefined ? weight : weight * this.rarityAt(id);
    });
    return mass;
  }

  /** Every slot's score as a share of the terms' mass. For an index of bounded size. */
  shares(terms: Terms, slots: number): Float32Array {
    const shares = new Float32Array(slots);
    const mass = this.massOf(terms);
    for (const { id, worth, holders } of this.seek(terms)) {
      const page = this.postings.page(id);
      const scale = worth / LEVELS / mass;
      for (let at = this.postings.start(id), end = at + holders; at < end; at++)
        shares[page[at]! >>> 8]! += scale * (page[at]! & LEVELS);
    }
    return shares;
  }

  /** Visits the id of each of the skill's words, with the bits of the fields that hold it. */
  forEachWord(slot: number, visit: (id: number, fields: number) => void): void {
    const page = this.#words.page(slot);
    for (let at = this.#words.start(slot), end = at + this.#words.length(slot); at < end; at++)
      visit(page[at]! >>> 8, page[at]! & 0xff);
  }

  #idsNear(term: Term): Map<Term, number> {
    return this.#ids[term >>> (32 - SHARD_BITS)]!;
  }

  #addTerm(term: Term): number {
    const id = this.#freeIds.pop() ?? this.#termById.length;
    this.#idsNear(term).set(term, id);
    this.#termById[id] = term;
    return id;
  }
}
