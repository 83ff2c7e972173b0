import type { Catalog } from './catalog.js';
import type { QueryMeaning } from './meanings.js';
import type { Features } from './network.js';
import type { Shortlist, Signal } from './shortlist.js';

/** The usual cosine between a request and the skill that it needs. */
const TYPICAL_MATCH = 0.45;
/** The skills that get an exact cosine with the request, and with each clause. */
const COMPARED = 400;
const COMPARED_WITH_A_CLAUSE = 100;
/** In a larger catalog, clauses only rescore the shortlist and bring nothing to it. */
const MOST_SEARCHED_BY_CLAUSE = 5000;

/** Call it last, when the shortlist is otherwise complete. Undefined if no skill on it has a vector. */
export function meaningSignals(
  { meaning, limit }: { meaning: QueryMeaning; limit: number },
  byKeywords: Signal,
  catalog: Catalog,
  shortlist: Shortlist,
): { leaders: number[]; featuresOf: (slot: number) => Features } | undefined {
  const leadersFor = (count: number, vector: Float32Array, compared: number): number[] =>
    shortlist.rank(count, shortlist.near(compared, vector), (slot) => catalog.vectors.cosine(vector, slot));
  function nearest(count: number, vector: Float32Array, leaders: number[]): Signal {
    const cosines = new Map<number, number>();
    const cosineOf = (slot: number): number => {
      if (!cosines.has(slot)) cosines.set(slot, catalog.vectors.cosine(vector, slot));
      return cosines.get(slot)!;
    };
    return shortlist.pick(count, new Set([...leaders.slice(0, count), ...shortlist.slots]), cosineOf);
  }
  const leaders = leadersFor(Math.max(20, limit), meaning.whole, Math.max(COMPARED, limit));
  const overall = nearest(20, meaning.whole, leaders);
  const searched = shortlist.exact || catalog.size <= MOST_SEARCHED_BY_CLAUSE;
  const clauses = meaning.clauses
    .filter((vector) => vector !== undefined)
    .map((vector) => nearest(3, vector, searched ? leadersFor(3, vector, COMPARED_WITH_A_CLAUSE) : []));
  const parts = clauses.length > 0 ? clauses : [overall];
  const bestPart = Math.max(...parts.map(({ best }) => best));

  if ([...shortlist.slots].every((slot) => Number.isNaN(overall.scoreOf(slot)))) return undefined;

  function featuresOf(slot: number): Features {
    const [whole, ...byPart] = Number.isNaN(overall.scoreOf(slot))
      ? presumed(slot)
      : [overall, ...parts].map(({ scoreOf }) => scoreOf(slot));
    return {
      meaning: 2 * whole!,
      meaningGap: 4 * (whole! - overall.best),
      clauseMeaning: 2 * Math.max(...byPart),
      clauseMeaningGap: 4 * (Math.max(...byPart) - bestPart),
      winsClauseMeaning: 4 * Math.max(...byPart.map((score, at) => score - parts[at]!.best)),
      idleness: 2 * meaning.idleness,
    };
  }

  /** A skill that has no vector yet is taken to be as close in meaning as it is in keywords. */
  function presumed(slot: number): number[] {
    const share = byKeywords.scoreOf(slot) / (byKeywords.best + 0.2);
    return [overall, ...parts].map(({ best }) => share * Math.max(best, TYPICAL_MATCH));
  }

  return { leaders, featuresOf };
}
