import { createHash } from 'node:crypto';
import { KeywordIndex } from './keyword-index.js';
import type { PackedVector } from './packed-vector.js';
import { termsOfQuery, type QueryTerms } from './query-terms.js';
import type { SkillTerm } from './skill-terms.js';
import type { Term, Terms } from './terms.js';
import type { Lesson } from './types.js';
import { detached } from './words.js';

export const MOST_LESSONS = 5000;
export const LONGEST_LESSON = 1000;
/** However often a skill is used, it keeps no more evidence than this. */
const MOST_FOR_ONE_SKILL = 32;

export interface Remembered {
  /** A hash of the team and the request. */
  key: string;
  query: string;
  words: Terms;
  expected: string[];
  rejected: string[];
  slot: number;
  vector?: PackedVector | undefined;
}

/** A skill that has served some requests. */
export interface Taught {
  id: string;
  slot: number;
  lessons: Remembered[];
}

/** How well a request's words match a team's past requests, from 0 to 1. */
export interface Recollection {
  lessons: (Remembered | undefined)[];
  /** By the slot of each of `lessons`. */
  each: Float32Array;
  skills: (Taught | undefined)[];
  /** By the slot of each of `skills`, for its past requests taken as one text. */
  pooled: Float32Array;
}

/** One team's past requests, in indexes of their own, so that nothing of them reaches another team. */
export class TeamLessons {
  /** Oldest first. */
  readonly #byKey = new Map<string, Remembered>();
  readonly #bySkill = new Map<string, Taught>();
  readonly #lessonAt: (Remembered | undefined)[] = [];
  readonly #skillAt: (Taught | undefined)[] = [];
  readonly #rejections = new Set<Remembered>();
  readonly #each = new KeywordIndex();
  readonly #pooled = new KeywordIndex();
  readonly #freeLessonSlots: number[] = [];
  readonly #freeSkillSlots: number[] = [];
  /** Skills whose pooled text is out of date, so that a replay pools each only once. */
  readonly #stale = new Set<string>();
  readonly #pooledSlots = new Set<number>();
  /** The lessons of all skills, and the skills that have just one. */
  #uses = 0;
  #usedOnce = 0;

  /** A later lesson about the same request corrects the earlier one. Returns the lessons that made room. */
  add({ team, query: whole, expected, rejected = [] }: Lesson): {
    added?: Remembered;
    dropped: Remembered[];
  } {
    const query = detached(whole.slice(0, LONGEST_LESSON));
    const terms = termsOfQuery(query);
    const { words } = terms;
    if (words.size === 0 || expected.length + rejected.length === 0) return { dropped: [] };
    const key = keyOf(team, terms);
    const before = this.#byKey.get(key);
    if (before) this.#drop(before);
    const served = expected.length > 0 ? expected : (before?.expected ?? []);
    const added: Remembered = {
      key,
      query,
      words,
      expected: [...new Set(served)].filter((id) => !rejected.includes(id)),
      rejected: [
        ...new Set([...rejected, ...(before?.rejected ?? []).filter((id) => !expected.includes(id))]),
      ],
      slot: this.#freeLessonSlots.pop() ?? this.#byKey.size,
      vector: before?.vector,
    };
    this.#keep(added);

    const dropped: Remembered[] = [];
    for (const id of added.expected) {
      const { lessons } = this.#bySkill.get(id)!;
      if (lessons.length > MOST_FOR_ONE_SKILL) dropped.push(this.#drop(lessons[0]!));
    }
    if (this.#byKey.size > MOST_LESSONS) dropped.push(this.#drop(this.#byKey.values().next().value!));
    return { added, dropped };
  }

  recall(words: Terms): Recollection {
    this.#pool();
    const [lessons, skills] = [this.#lessonAt, this.#skillAt];
    return {
      lessons,
      each: this.#each.shares(words, lessons.length),
      skills,
      pooled: this.#pooled.shares(words, skills.length),
    };
  }

  of(id: string): Taught | undefined {
    return this.#bySkill.get(id);
  }

  /** The skills that served a request with just these words. */
  confirmedFor(team: string, terms: QueryTerms): string[] {
    return this.#byKey.get(keyOf(team, terms))?.expected ?? [];
  }

  /** For each rejected skill, how much this request resembles one that it was wrong for, from 0 to 1. */
  rejectedFor(words: Terms): Map<string, number> {
    const likeness = new Map<string, number>();
    for (const lesson of this.#rejections) {
      let shared = 0;
      for (const word of lesson.words.keys()) if (words.has(word)) shared++;
      const dice = (2 * shared) / (words.size + lesson.words.size);
      for (const id of lesson.rejected) likeness.set(id, Math.max(likeness.get(id) ?? 0, dice));
    }
    return likeness;
  }

  get all(): Remembered[] {
    return [...this.#byKey.values()];
  }

  /** How likely the next request is to need a skill that has a lesson already (Good and Turing's estimate). */
  get familiarity(): number {
    return (this.#uses - this.#usedOnce) / (this.#uses + 10);
  }

  #keep(lesson: Remembered): void {
    this.#byKey.set(lesson.key, lesson);
    this.#lessonAt[lesson.slot] = lesson;
    this.#each.add(lesson.slot, weighted([lesson]));
    if (lesson.rejected.length > 0) this.#rejections.add(lesson);
    for (const id of lesson.expected) {
      const skill = this.#bySkill.get(id) ?? {
        id,
        slot: this.#freeSkillSlots.pop() ?? this.#bySkill.size,
        lessons: [],
      };
      this.#recount(skill.lessons.length, skill.lessons.push(lesson));
      this.#skillAt[skill.slot] = skill;
      this.#bySkill.set(id, skill);
      this.#stale.add(id);
    }
  }

  #drop(lesson: Remembered): Remembered {
    this.#byKey.delete(lesson.key);
    this.#lessonAt[lesson.slot] = undefined;
    this.#each.remove(lesson.slot);
    this.#freeLessonSlots.push(lesson.slot);
    this.#rejections.delete(lesson);
    for (const id of lesson.expected) {
      const { slot, lessons } = this.#bySkill.get(id)!;
      lessons.splice(lessons.indexOf(lesson), 1);
      this.#recount(lessons.length + 1, lessons.length);
      this.#stale.add(id);
      if (lessons.length > 0) continue;
      if (this.#pooledSlots.delete(slot)) this.#pooled.remove(slot);
      this.#bySkill.delete(id);
      this.#skillAt[slot] = undefined;
      this.#stale.delete(id);
      this.#freeSkillSlots.push(slot);
    }
    return lesson;
  }

  #recount(before: number, after: number): void {
    this.#uses += after - before;
    this.#usedOnce += Number(after === 1) - Number(before === 1);
  }

  #pool(): void {
    for (const id of this.#stale) {
      const { slot, lessons } = this.#bySkill.get(id)!;
      if (this.#pooledSlots.has(slot)) this.#pooled.remove(slot);
      this.#pooled.add(slot, weighted(lessons));
      this.#pooledSlots.add(slot);
    }
    this.#stale.clear();
  }
}

/** A word counts by the share of the requests that use it, so many lessons are no advantage in themselves. */
function weighted(lessons: Remembered[]): Map<Term, SkillTerm> {
  const terms = new Map<Term, SkillTerm>();
  for (const { words } of lessons) {
    const each = 1 / (0.5 + words.size / 24) / Math.sqrt(lessons.length);
    for (const word of words.keys()) {
      const term = terms.get(word);
      if (term) term.weight += each;
      else terms.set(word, { weight: each, fields: 0 });
    }
  }
  for (const term of terms.values()) term.weight /= term.weight + 1;
  return terms;
}

function keyOf(team: string, { distinct }: QueryTerms): string {
  return createHash('sha256')
    .update(JSON.stringify([team, distinct.map(({ text }) => text)]))
    .digest('hex');
}
