import { Best } from './best.js';
import type { Catalog } from './catalog.js';
import type { Features } from './network.js';
import { cosine, cosineWithSum } from './packed-vector.js';
import type { Shortlist } from './shortlist.js';
import type { Taught, TeamLessons } from './team-lessons.js';
import type { Terms } from './terms.js';

/** The skills that each measure adds to the shortlist. */
const PICKED = 5;

/** What the team's past requests say for each skill. */
export function lessonSignals(
  lessons: TeamLessons,
  { words, vector }: { words: Terms; vector: Float32Array | undefined },
  catalog: Catalog,
  shortlist: Shortlist,
): (slot: number) => Features | undefined {
  const { each, pooled, skills, lessons: all } = lessons.recall(words);
  const cosines = vector ? all.map((lesson) => cosine(vector, lesson?.vector) || 0) : [];
  const highestIn =
    (scores: ArrayLike<number>) =>
    (skill: Taught): number =>
      skill.lessons.reduce((most, { slot }) => Math.max(most, scores[slot] ?? 0), -1);
  const measures = {
    pooled: (skill: Taught): number => pooled[skill.slot]!,
    nearest: highestIn(each),
    nearestMeaning: highestIn(cosines),
    meanMeaning: (skill: Taught): number =>
      skill.lessons.reduce((sum, { slot }) => sum + (cosines[slot] ?? 0), 0) / skill.lessons.length,
  };
  /** A skill that shares no word with the request is passed over unread, unless meaning is measured. */
  function bestBy(measure: (skill: Taught) => number, byMeaning = false): number {
    const best = new Best(PICKED, catalog.lots);
    for (let at = 0; at < skills.length; at++) {
      const skill = (byMeaning || pooled[at]! > 0) && skills[at];
      const score = skill ? measure(skill) : 0;
      const slot = skill && score >= best.floor ? catalog.slotOf(skill.id) : undefined;
      if (slot !== undefined && shortlist.isVisible(slot)) best.offer(slot, score);
    }
    return shortlist.pick(PICKED, best.drain(), (slot) => measure(taughtAt(slot)!)).best;
  }
  const taughtAt = (slot: number): Taught | undefined => lessons.of(catalog.entries[slot]!.id);
  const best = {
    pooled: bestBy(measures.pooled),
    nearest: bestBy(measures.nearest),
    nearestMeaning: vector ? bestBy(measures.nearestMeaning, true) : 0,
    meanMeaning: vector ? bestBy(measures.meanMeaning, true) : 0,
  };
  const { familiarity } = lessons;

  // A skill with no lessons gets no features here, so it is judged just as it was before any.
  return (slot) => {
    const skill = taughtAt(slot);
    if (!skill) return undefined;
    const own = {
      pooled: measures.pooled(skill),
      nearest: measures.nearest(skill),
      nearestMeaning: vector ? measures.nearestMeaning(skill) : 0,
      meanMeaning: vector ? measures.meanMeaning(skill) : 0,
    };
    const described = catalog.vectors.get(slot);
    const blended = vector
      ? cosineWithSum(vector, [described, described, ...skill.lessons.map((lesson) => lesson.vector)])
      : 0;
    return {
      blendedMeaning: 2 * blended,
      blendedGain: vector ? 4 * (blended - (catalog.vectors.cosine(vector, slot) || 0)) : 0,
      hasLessons: 1,
      familiarity,
      lessonCount: Math.log(skill.lessons.length) / 3,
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
