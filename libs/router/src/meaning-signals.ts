import type { Catalog } from './catalog.js';
import type { QueryMeaning } from './meanings.js';
import type { Features } from './network.js';
import { MOST_FOR_EXACT_SEARCH, type Shortlist, type Signal } from './shortlist.js';

/** The usual cosine between a request and the skill that it needs. */
const TYPICAL_MATCH = 0.45;

/** Call it last, when the shortlist is otherwise complete. Undefined if no skill on it has a vector. */
export function meaningSignals(
  meaning: QueryMeaning,
  byKeywords: Signal,
  catalog: Catalog,
  shortlist: Shortlist,
): { overall: Signal; featuresOf: (slot: number) => Features } | undefined {
  const overall = shortlist.byMeaning(20, meaning.whole);
  const vectors = meaning.clauses.filter((vector) => vector !== undefined);
  // In a large catalog, clauses only rescore the shortlist and bring nothing to it.
  const among = catalog.size > MOST_FOR_EXACT_SEARCH ? [...shortlist.slots] : undefined;
  const clauses = vectors.map((vector) => shortlist.byMeaning(3, vector, among));
  const parts = clauses.length > 0 ? clauses : [overall];
  const bestPart = Math.max(...parts.map(({ best }) => best));

  const cosines = (slot: number) => overall.scores[slot]!;
  if ([...shortlist.slots].every((slot) => Number.isNaN(cosines(slot)))) return undefined;

  function featuresOf(slot: number): Features {
    const [whole, ...byPart] = Number.isNaN(cosines(slot))
      ? presumed(slot)
      : [overall, ...parts].map(({ scores }) => scores[slot]!);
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
    const share = byKeywords.scores[slot]! / (byKeywords.best + 0.2);
    return [overall, ...parts].map(({ best }) => share * Math.max(best, TYPICAL_MATCH));
  }

  return { overall, featuresOf };
}
