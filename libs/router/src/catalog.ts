import { KeywordIndex } from './keyword-index.js';
import type { PackedVector } from './packed-vector.js';
import { termsOfSkill } from './skill-terms.js';
import { detached } from './terms.js';
import type { RoutableSkill } from './types.js';

const IDENTIFIER = /[\p{sc=Latin}\d]+(?:[-_./]+[\p{sc=Latin}\d]+)*/gu;
const JOINED = /[-_./]/;
const CAMEL_CASE = /\p{Ll}\p{Lu}/u;
/** A plain word is a name only where the sentence treats it as one. */
const CALLED =
  /`([^`\n]{1,80})`|(?:^|\s)[/$]([\w-]+)(?![\w/-]|\.\w)|\b(?:use|using|run|load) (?:the )?(\S+) (?:skill|tool)\b|\b(\w+) ?技能/giu;

export interface Entry {
  id: string;
  hash: string;
  name: string;
  /** Kept for the publish guard. */
  examples: string[];
  vector?: PackedVector | undefined;
}

/** The skills that a router knows, each in a numbered slot that indexes arrays of scores. */
export class Catalog {
  readonly keywords = new KeywordIndex();
  readonly entries: (Entry | undefined)[] = [];
  /** The entries whose vector has not been fetched yet. */
  readonly awaitingVector = new Set<Entry>();
  readonly #slots = new Map<string, number>();
  readonly #freeSlots: number[] = [];
  readonly #slotsByName = new Map<string, number[]>();

  get size(): number {
    return this.#slots.size;
  }

  slotOf(id: string): number | undefined {
    return this.#slots.get(id);
  }

  put(skill: RoutableSkill, writtenExamples: string[] = []): Entry {
    const terms = termsOfSkill({ ...skill, examples: [...skill.examples, ...writtenExamples] });
    const before = this.remove(skill.id);
    const entry: Entry = {
      id: detached(skill.id),
      hash: skill.hash,
      name: detached(skill.name),
      examples: skill.examples.map(detached),
      vector: before?.hash === skill.hash ? before.vector : undefined,
    };
    const slot = this.#freeSlots.pop() ?? this.entries.length;
    this.entries[slot] = entry;
    this.#slots.set(entry.id, slot);
    this.keywords.add(slot, terms);
    if (!entry.vector) this.awaitingVector.add(entry);
    for (const name of namesOf(entry)) {
      const slots = this.#slotsByName.get(name);
      if (slots) slots.push(slot);
      else this.#slotsByName.set(name, [slot]);
    }
    return entry;
  }

  remove(id: string): Entry | undefined {
    const slot = this.#slots.get(id);
    if (slot === undefined) return undefined;
    const entry = this.entries[slot]!;
    this.entries[slot] = undefined;
    this.#slots.delete(id);
    this.#freeSlots.push(slot);
    this.keywords.remove(slot);
    this.awaitingVector.delete(entry);
    for (const name of namesOf(entry)) {
      const slots = this.#slotsByName.get(name)!;
      slots.splice(slots.indexOf(slot), 1);
      if (slots.length === 0) this.#slotsByName.delete(name);
    }
    return entry;
  }

  /** For each name or id that the request spells out, the slots of the skills that bear it. */
  namedIn(query: string): number[][] {
    const names = [
      query.trim(),
      ...(query.match(IDENTIFIER) ?? []).filter((word) => this.#looksLikeName(word)),
      ...Array.from(query.matchAll(CALLED), (match) => match.slice(1).join('')),
    ];
    return [...new Set(names.map((name) => name.toLowerCase()))]
      .map((name) => this.#slotsByName.get(name))
      .filter((slots) => slots !== undefined);
  }

  /** Case must agree in camel case, or every mention of GitHub would call for a skill named "github". */
  #looksLikeName(word: string): boolean {
    if (JOINED.test(word)) return true;
    const slots = CAMEL_CASE.test(word) ? this.#slotsByName.get(word.toLowerCase()) : undefined;
    return slots?.some((slot) => this.entries[slot]!.name === word) ?? false;
  }
}

function namesOf({ id, name }: Entry): Set<string> {
  return new Set([id.toLowerCase(), name.toLowerCase()]);
}
