import { createHash } from 'node:crypto';
import { KeywordIndex } from './keyword-index.js';
import { cosine, type PackedVector } from './packed-vector.js';
import { massOf, termsOfQuery, type Terms } from './query-terms.js';
import type { SkillTerm } from './skill-terms.js';
import { detached } from './terms.js';
import type { Lesson } from './types.js';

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

/** What a team's past requests say for one skill. */
export interface Recollection {
  count: number;
  /** The keyword score of its past requests taken as one text. */
  pooled: number;
  /** The keyword score of the closest of them. */
  nearest: number;
  /** The cosine of the closest of them, and of their mean direction; 0 without vectors. */
  nearestMeaning: number;
  meanMeaning: number;
  vectors: (PackedVector | undefined)[];
}

/** One team's past requests, in indexes of their own, so that nothing of them reaches another team. */
export class TeamLessons {
  /** Oldest first. */
  readonly #byKey = new Map<string, Remembered>();
  readonly #bySkill = new Map<string, { slot: number; lessons: Remembered[] }>();
  readonly #rejections = new Set<Remembered>();
  readonly #each = new KeywordIndex();
  readonly #pooled = new KeywordIndex();
  readonly #freeLessonSlots: number[] = [];
  readonly #freeSkillSlots: number[] = [];
  /** Skills whose pooled text is out of date, so that a replay pools each only once. */
  readonly #stale = new Set<string>();
  readonly #pooledSlots = new Set<number>();

  /** A later lesson about the same request corrects the earlier one. Returns the lessons that made room. */
  add({ team, query: whole, expected, rejected = [] }: Lesson): {
    added?: Remembered;
    dropped: Remembered[];
  } {
    const query = detached(whole.slice(0, LONGEST_LESSON));
    const { words } = termsOfQuery(query);
    if (words.size === 0 || expected.length + rejected.length === 0) return { dropped: [] };
    const key = keyOf(team, words);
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

  recall(words: Terms, vector: Float32Array | undefined): Map<string, Recollection> {
    this.#pool();
    const each = new Float32Array(this.#byKey.size + this.#freeLessonSlots.length);
    const pooled = new Float32Array(this.#bySkill.size + this.#freeSkillSlots.length);
    this.#each.score(words, each);
    this.#pooled.score(words, pooled);
    const eachMass = massOf(words, this.#each) || 1;
    const pooledMass = massOf(words, this.#pooled) || 1;
    const found = new Map<string, Recollection>();
    for (const [id, { slot, lessons }] of this.#bySkill) {
      const cosines = vector ? lessons.map((lesson) => cosine(vector, lesson.vector) || 0) : [0];
      found.set(id, {
        count: lessons.length,
        vectors: lessons.map((lesson) => lesson.vector),
        pooled: pooled[slot]! / pooledMass,
        nearest: Math.max(...lessons.map((lesson) => each[lesson.slot]!)) / eachMass,
        nearestMeaning: Math.max(...cosines),
        meanMeaning: cosines.reduce((sum, value) => sum + value, 0) / cosines.length,
      });
    }
    return found;
  }

  /** The skills that served a request with just these words. */
  confirmedFor(team: string, words: Terms): string[] {
    const key = keyOf(team, words);
    return this.#byKey.get(key)?.expected ?? [];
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
    let uses = 0;
    let repeated = 0;
    for (const { lessons } of this.#bySkill.values()) {
      uses += lessons.length;
      if (lessons.length > 1) repeated += lessons.length;
    }
    return repeated / (uses + 10);
  }

  #keep(lesson: Remembered): void {
    this.#byKey.set(lesson.key, lesson);
    this.#each.add(lesson.slot, weighted([lesson]));
    if (lesson.rejected.length > 0) this.#rejections.add(lesson);
    for (const id of lesson.expected) {
      const skill = this.#bySkill.get(id) ?? {
        slot: this.#freeSkillSlots.pop() ?? this.#bySkill.size,
        lessons: [],
      };
      skill.lessons.push(lesson);
      this.#bySkill.set(id, skill);
      this.#stale.add(id);
    }
  }

  #drop(lesson: Remembered): Remembered {
    this.#byKey.delete(lesson.key);
    this.#each.remove(lesson.slot);
    this.#freeLessonSlots.push(lesson.slot);
    this.#rejections.delete(lesson);
    for (const id of lesson.expected) {
      const { slot, lessons } = this.#bySkill.get(id)!;
      lessons.splice(lessons.indexOf(lesson), 1);
      this.#stale.add(id);
      if (lessons.length > 0) continue;
      if (this.#pooledSlots.delete(slot)) this.#pooled.remove(slot);
      this.#bySkill.delete(id);
      this.#stale.delete(id);
      this.#freeSkillSlots.push(slot);
    }
    return lesson;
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
function weighted(lessons: Remembered[]): Map<string, SkillTerm> {
  const terms = new Map<string, SkillTerm>();
  for (const { words } of lessons) {
    const each = 1 / (0.5 + words.size / 24) / Math.sqrt(lessons.length);
    for (const word of words.keys())
      terms.set(word, { weight: (terms.get(word)?.weight ?? 0) + each, fields: 0 });
  }
  for (const term of terms.values()) term.weight /= term.weight + 1;
  return terms;
}

function keyOf(team: string, words: Terms): string {
  return createHash('sha256')
    .update(JSON.stringify([team, [...words.keys()]]))
    .digest('hex');
}
