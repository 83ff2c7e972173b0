import type { Term } from './terms.js';

/** Unknown outside the process, so that no author can choose words that crowd one place. */
const SCATTER = (Math.random() * 2 ** 32) | 1;

/**
 * Gives each term a small number, and takes it back for reuse. It is a hash table with linear probing: a Map of a
 * million terms would take three times the memory, and hold up the process whenever it grew.
 */
export class TermIds {
  /** Pairs of a term and its id. Ids count from 1, so 0 marks a free place. */
  #table = new Int32Array(32);
  #terms = new Int32Array(16);
  #issued = 0;
  readonly #free: number[] = [];

  get(term: Term): number | undefined {
    return this.#table[this.#placeOf(term) + 1] || undefined;
  }

  termAt(id: number): Term {
    return this.#terms[id]!;
  }

  /** For a term that has no id. */
  add(term: Term): number {
    const id = this.#free.pop() ?? ++this.#issued;
    if (id > 0.7 * this.#terms.length) this.#grow();
    this.#terms[id] = term;
    this.#put(term, id);
    return id;
  }

  delete(id: number): void {
    const table = this.#table;
    let at = this.#placeOf(this.termAt(id));
    table[at + 1] = 0;
    this.#free.push(id);
    // Those that had to pass this place are placed anew, or they would no longer be found.
    for (let later; (later = table[(at = (at + 2) & (table.length - 1)) + 1]);) {
      table[at + 1] = 0;
      this.#put(table[at]!, later);
    }
  }

  /** Where the term is, or else would go. */
  #placeOf(term: Term): number {
    const table = this.#table;
    let at = (Math.imul(term, SCATTER) >>> (Math.clz32(table.length) + 2)) * 2;
    while (table[at + 1] !== 0 && table[at] !== term) at = (at + 2) & (table.length - 1);
    return at;
  }

  #put(term: Term, id: number): void {
    const at = this.#placeOf(term);
    this.#table[at] = term;
    this.#table[at + 1] = id;
  }

  #grow(): void {
    const [table, terms] = [this.#table, this.#terms];
    this.#table = new Int32Array(2 * table.length);
    this.#terms = new Int32Array(2 * terms.length);
    this.#terms.set(terms);
    for (let at = 0; at < table.length; at += 2) if (table[at + 1]) this.#put(table[at]!, table[at + 1]!);
  }
}
