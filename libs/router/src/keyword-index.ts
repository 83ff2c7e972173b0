import { Lists } from './lists.js';
import type { SkillTerm } from './skill-terms.js';
import { TermIds } from './term-ids.js';
import { isWord, type Term, type Terms } from './terms.js';

/** A skill's weight for a term is kept in one byte. */
export const LEVELS = 255;
/** Counted in as if they held no term, since a handful of skills says little about what is rare. */
const UNSEEN_SKILLS = 10;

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
  /** For each slot, `id << 8 | level` of every term, words first. */
  readonly terms = new Lists();
  /** For each slot, how many words it has, then their field bits, four to a number. */
  readonly #fields = new Lists();
  readonly #ids = new TermIds();
  #size = 0;
  #logSize = Math.log(UNSEEN_SKILLS);

  add(slot: number, terms: Map<Term, SkillTerm>): void {
    const words: number[] = [];
    const others: number[] = [];
    const packed = [0];
    terms.forEach(({ weight, fields }, term) => {
      const id = this.#ids.get(term) ?? this.#ids.add(term);
      const level = Math.ceil(weight * LEVELS);
      this.postings.insert(id, slot * 256 + level);
      if (!isWord(term)) return void others.push((id << 8) | level);
      const at = words.push((id << 8) | level) - 1;
      if (at % 4 === 0) packed.push(0);
      packed[1 + (at >> 2)]! |= fields << (8 * (at % 4));
    });
    packed[0] = words.length;
    this.terms.set(slot, words.concat(others));
    this.#fields.set(slot, packed);
    this.#logSize = Math.log(++this.#size + UNSEEN_SKILLS);
  }

  remove(slot: number): void {
    const start = this.terms.start(slot);
    for (const own of this.terms.page(slot).subarray(start, start + this.terms.length(slot))) {
      const id = own >>> 8;
      this.postings.remove(id, slot * 256);
      if (this.postings.length(id) === 0) this.#ids.delete(id);
    }
    this.terms.clear(slot);
    this.#fields.clear(slot);
    this.#logSize = Math.log(--this.#size + UNSEEN_SKILLS);
  }

  idOf(term: Term): number | undefined {
    return this.#ids.get(term);
  }

  termAt(id: number): Term {
    return this.#ids.termAt(id);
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
    const words = this.terms.page(slot);
    const firstWord = this.terms.start(slot);
    const fields = this.#fields.page(slot);
    const start = this.#fields.start(slot);
    for (let at = 0; at < fields[start]!; at++)
      visit(words[firstWord + at]! >>> 8, (fields[start + 1 + (at >> 2)]! >>> (8 * (at & 3))) & 0xff);
  }
}
