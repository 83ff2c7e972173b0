import type { Catalog } from './catalog.js';
import { cosine, pack, signAgreement } from './packed-vector.js';
import type { Terms } from './query-terms.js';

/** In a larger catalog, signs pick the few skills that are worth an exact cosine. */
export const MOST_FOR_EXACT_SEARCH = 5000;
const KEPT_BY_SIGNS = 1000;

/** One way of scoring the catalog for a request. */
export interface Signal {
  /** By slot. */
  scores: Float32Array;
  /** The best score of a visible skill; 0 if none scored. */
  best: number;
}

/** Gathers the visible skills that any signal puts near its top. Only these are looked at closely. */
export class Shortlist {
  readonly slots = new Set<number>();
  readonly #catalog: Catalog;
  readonly #visible: ((id: string) => boolean) | undefined;

  constructor(catalog: Catalog, visible?: (id: string) => boolean) {
    this.#catalog = catalog;
    this.#visible = visible;
  }

  /** Returns whether the skill is there to be seen. */
  add(slot: number | undefined): boolean {
    if (slot === undefined || !this.#isVisible(slot)) return false;
    this.slots.add(slot);
    return true;
  }

  byTerms(count: number, ...terms: Terms[]): Signal {
    const scores = new Float32Array(this.#catalog.entries.length);
    for (const some of terms) this.#catalog.keywords.score(some, scores);
    return this.byScores(count, scores);
  }

  /** Scores `slots` alone if given. A skill with no vector, or left out, scores NaN. */
  byMeaning(count: number, vector: Float32Array, slots?: Iterable<number>): Signal {
    const { entries } = this.#catalog;
    const scores = new Float32Array(entries.length).fill(NaN);
    for (const slot of slots ?? this.#worthComparing(vector))
      scores[slot] = cosine(vector, entries[slot]?.vector);
    return this.byScores(count, scores);
  }

  byScores(count: number, scores: Float32Array): Signal {
    const top = this.top(Math.max(count, 1), scores);
    for (const slot of top.slice(0, count)) this.slots.add(slot);
    return { scores, best: scores[top[0] ?? -1] ?? 0 };
  }

  /** The best visible slots with a score above 0, in one pass. Ties go by id, never by slot. */
  top(count: number, scores: Float32Array): number[] {
    const { entries } = this.#catalog;
    const order = (a: number, b: number) =>
      scores[b]! - scores[a]! || (entries[a]!.id < entries[b]!.id ? -1 : 1);
    const kept: number[] = [];
    let floor = Number.MIN_VALUE;
    for (let slot = 0; slot < scores.length; slot++) {
      if (!(scores[slot]! >= floor) || !this.#isVisible(slot)) continue;
      if (kept.push(slot) < 2 * count) continue;
      kept.sort(order).length = count;
      floor = scores[kept[count - 1]!]!;
    }
    return kept.sort(order).slice(0, count);
  }

  #worthComparing(vector: Float32Array): Iterable<number> {
    const { entries, size } = this.#catalog;
    if (size <= MOST_FOR_EXACT_SEARCH) return entries.keys();
    const packed = pack(vector);
    const agreement = new Float32Array(entries.length);
    for (let slot = 0; slot < entries.length; slot++) {
      const other = entries[slot]?.vector;
      if (other) agreement[slot] = signAgreement(packed, other);
    }
    return [...this.top(KEPT_BY_SIGNS, agreement), ...this.slots];
  }

  #isVisible(slot: number): boolean {
    return this.#visible?.(this.#catalog.entries[slot]!.id) ?? true;
  }
}
