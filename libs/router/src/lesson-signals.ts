import type { Catalog } from './catalog.js';
import type { Features } from './network.js';
import { cosine, cosineWithSum } from './packed-vector.js';
import type { Terms } from './query-terms.js';
import type { Shortlist } from './shortlist.js';
import type { Recollection, TeamLessons } from './team-lessons.js';

/** What the team's past requests say for each skill. */
export function lessonSignals(
  lessons: TeamLessons,
  { words, vector }: { words: Terms; vector: Float32Array | undefined },
  catalog: Catalog,
  shortlist: Shortlist,
): (slot: number) => Features {
  const bySlot = new Map<number, Recollection>();
  for (const [id, recollection] of lessons.recall(words, vector)) {
    const slot = catalog.slotOf(id);
    if (slot !== undefined) bySlot.set(slot, recollection);
  }
  function bestBy(measure: Exclude<keyof Recollection, 'vectors'>): number {
    const scores = new Float32Array(catalog.entries.length);
    for (const [slot, recollection] of bySlot) scores[slot] = recollection[measure];
    return shortlist.byScores(5, scores).best;
  }
  const best = {
    pooled: bestBy('pooled'),
    nearest: bestBy('nearest'),
    nearestMeaning: bestBy('nearestMeaning'),
    meanMeaning: bestBy('meanMeaning'),
  };
  const { familiarity } = lessons;

  // A skill with no lessons gets no features here, so it is judged just as it was before any.
  return (slot): Features => {
    const own = bySlot.get(slot);
    if (!own) return {};
    const described = catalog.entries[slot]!.vector;
    const blended = vector ? cosineWithSum(vector, [described, described, ...own.vectors]) : 0;
    return {
      blendedMeaning: 2 * blended,
      blendedGain: vector ? 4 * (blended - (cosine(vector, described) || 0)) : 0,
      hasLessons: 1,
      familiarity,
      lessonCount: Math.log(own.count) / 3,
      lessonWords: 4 * own.pooled,
      lessonWordsRank: own.pooled / (best.pooled + 0.03),
      nearestLesson: 4 * own.nearest,
      nearestLessonRank: own.nearest / (best.nearest + 0.03),
      lessonMeaning: 2 * own.meanMeaning,
      lessonMeaningGap: 4 * (own.meanMeaning - best.meanMeaning),
      nearestLessonMeaning: 2 * own.nearestMeaning,
      nearestLessonMeaningGap: 4 * (own.nearestMeaning - best.nearestMeaning),
    };
  };
}
