import { Best } from './best.js';
import type { Catalog } from './catalog.js';
import type { Sought } from './keyword-index.js';
import { exactScores, keywordLeaders } from './keyword-search.js';
import type { Terms } from './terms.js';
import type { RouteRequest } from './types.js';

/** The postings that a search reads unless told otherwise. */
const BUDGET = 3000;

/** One way of scoring skills for a request. */
export interface Signal {
  scoreOf: (slot: number) => number;
  /** The best score of a visible skill; 0 if none scored. */
  best: number;
  /** Visible slots, best first. */
  leaders: number[];
}

/** Gathers the visible skills that any signal puts near its top. Only these are looked at closely. */
export class Shortlist {
  readonly slots = new Set<number>();
  readonly isVisible: (slot: number) => boolean;
  readonly exact: boolean;
  readonly #catalog: Catalog;

  constructor(catalog: Catalog, request: Pick<RouteRequest, 'visible' | 'audience' | 'exact'>) {
    this.#catalog = catalog;
    this.isVisible = catalog.visibility.for(request);
    this.exact = request.exact ?? false;
  }

  /** Returns whether the skill is there to be seen. */
  add(slot: number | undefined): boolean {
    if (slot === undefined || !this.isVisible(slot)) return false;
    this.slots.add(slot);
    return true;
  }

  /** Adds the best `count` of some visible slots. */
  pick(count: number, among: Iterable<number>, scoreOf: (slot: number) => number): Signal {
    const leaders = this.rank(Math.max(count, 1), among, scoreOf);
    if (count > 0) for (const slot of leaders) this.slots.add(slot);
    return { scoreOf, best: leaders.length > 0 ? scoreOf(leaders[0]!) : 0, leaders };
  }

  rank(count: number, among: Iterable<number>, scoreOf: (slot: number) => number): number[] {
    const best = new Best(count, this.#catalog.lots);
    for (const slot of among) best.offer(slot, scoreOf(slot));
    return best.drain();
  }

  /** Adds the best `count` for these terms. */
  byTerms(count: number, terms: Terms): Signal {
    const sought = this.#catalog.keywords.seek(terms);
    const scoresOf = exactScores(this.#catalog.keywords, [sought]);
    return this.pick(count, this.leadersFor(2 * count, sought), (slot) => scoresOf(slot)[0]!);
  }

  /** Visible slots that are likely to score best for the terms. It adds none. */
  leadersFor(count: number, sought: Sought[], budget = BUDGET): number[] {
    const { isVisible, exact } = this;
    return keywordLeaders(this.#catalog, sought, { count, budget: exact ? Infinity : budget, isVisible });
  }

  /** Visible slots among which the nearest in meaning are likely to be, about `count` of them. It adds none. */
  near(count: number, vector: Float32Array): number[] {
    return this.#catalog.vectors.near(vector, this.exact ? Infinity : count, this.isVisible);
  }
}
