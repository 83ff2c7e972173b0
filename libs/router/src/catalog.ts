import { KeywordIndex } from './keyword-index.js';
import { termsOfSkill } from './skill-terms.js';
import { termOf } from './terms.js';
import type { RoutableSkill } from './types.js';
import { VectorIndex } from './vector-index.js';
import { Visibility } from './visibility.js';
import { detached } from './words.js';

const IDENTIFIER = /[\p{sc=Latin}\d]+(?:[-_./]+[\p{sc=Latin}\d]+)*/gu;
const JOINED = /[-_./]/;
const CAMEL_CASE = /\p{Ll}\p{Lu}/u;
/** A plain word is a name only where the sentence treats it as one. */
const CALLED =
  /`([^`\n]{1,80})`|(?:^|\s)[/$]([\w-]+)(?![\w/-]|\.\w)|\b(?:use|using|run|load) (?:the )?(\S+) (?:skill|tool)\b|\b(\w+) ?技能/giu;
/** Quick tests, which spare most requests the two searches above. */
const HAS_IDENTIFIER = /[-_./]\S|\p{Ll}\p{Lu}/u;
const HAS_CALL = /[`/$]| skill| tool|技能/i;

export interface Entry {
  slot: number;
  id: string;
  hash: string;
  name: string;
  /** Kept for the publish guard. */
  examples: string[];
}

/** The skills that a router knows, each in a numbered slot that indexes arrays of scores. */
export class Catalog {
  readonly keywords = new KeywordIndex();
  readonly vectors = new VectorIndex();
  readonly entries: (Entry | undefined)[] = [];
  readonly visibility = new Visibility(this.entries);
  /** By slot, a hash of the id. It settles ties, which must not go by the order of loading. */
  readonly lots: number[] = [];
  /** The entries whose vector has not been fetched yet. */
  readonly awaitingVector = new Set<Entry>();
  readonly #slots = new Map<string, number>();
  readonly #freeSlots: number[] = [];
  /** Nearly every name has one bearer, which is held without a set. */
  readonly #slotsByName = new Map<string, number | Set<number>>();

  get size(): number {
    return this.#slots.size;
  }

  slotOf(id: string): number | undefined {
    return this.#slots.get(id);
  }

  entryOf(id: string): Entry | undefined {
    return this.entries[this.#slots.get(id) ?? this.entries.length];
  }

  /** A skill that is put again keeps its slot, and its vector too if its hash is the same. */
  put(skill: RoutableSkill, writtenExamples: string[] = []): void {
    const terms = termsOfSkill({ ...skill, examples: [...skill.examples, ...writtenExamples] });
    const slot = this.#slots.get(skill.id) ?? this.#freeSlots.pop() ?? this.entries.length;
    const before = this.entries[slot];
    const entry: Entry = {
      slot,
      id: before?.id ?? detached(skill.id),
      hash: skill.hash,
      name: detached(skill.name),
      examples: skill.examples.map(detached),
    };
    if (before) this.keywords.remove(slot);
    if (before?.name !== entry.name) {
      if (before) this.#forgetNames(before);
      this.#noteNames(entry);
    }
    if (!before || this.awaitingVector.delete(before) || before.hash !== entry.hash) {
      this.vectors.delete(slot);
      this.awaitingVector.add(entry);
    }
    this.entries[slot] = entry;
    this.visibility.forget(slot);
    this.lots[slot] = termOf(entry.id);
    this.#slots.set(entry.id, slot);
    this.keywords.add(slot, terms);
  }

  remove(id: string): void {
    const slot = this.#slots.get(id);
    if (slot === undefined) return;
    const entry = this.entries[slot]!;
    this.entries[slot] = undefined;
    this.#slots.delete(id);
    this.#freeSlots.push(slot);
    this.keywords.remove(slot);
    this.vectors.delete(slot);
    this.awaitingVector.delete(entry);
    this.#forgetNames(entry);
  }

  /** For each name or id that the request spells out, the slots of the skills that bear it. */
  namedIn(query: string): number[][] {
    const names = [
      query.trim(),
      ...((HAS_IDENTIFIER.test(query) && query.match(IDENTIFIER)) || []).filter((word) =>
        this.#looksLikeName(word),
      ),
      ...Array.from(HAS_CALL.test(query) ? query.matchAll(CALLED) : [], (match) => match.slice(1).join('')),
    ];
    return [...new Set(names.map((name) => name.toLowerCase()))]
      .map((name) => this.#bearersOf(name))
      .filter((slots) => slots.length > 0);
  }

  /** Case must agree in camel case, or every mention of GitHub would call for a skill named "github". */
  #looksLikeName(word: string): boolean {
    if (JOINED.test(word)) return true;
    return (
      CAMEL_CASE.test(word) &&
      this.#bearersOf(word.toLowerCase()).some((slot) => this.entries[slot]!.name === word)
    );
  }

  #bearersOf(name: string): number[] {
    const slots = this.#slotsByName.get(name) ?? [];
    return typeof slots === 'number' ? [slots] : [...slots];
  }

  #noteNames(entry: Entry): void {
    for (const name of namesOf(entry)) {
      const others = this.#slotsByName.get(name);
      const slots = typeof others === 'number' ? new Set([others]) : others;
      this.#slotsByName.set(name, slots?.add(entry.slot) ?? entry.slot);
    }
  }

  #forgetNames(entry: Entry): void {
    for (const name of namesOf(entry)) {
      const slots = this.#slotsByName.get(name)!;
      if (typeof slots === 'number' || slots.size === 1) this.#slotsByName.delete(name);
      else slots.delete(entry.slot);
    }
  }
}

function namesOf({ id, name }: Entry): Set<string> {
  return new Set([id.toLowerCase(), name.toLowerCase()]);
}
