import { create } from '@bufbuild/protobuf';
import { ResidentIndexSchema, type ResidentIndex, type Skill } from '@hermes/proto';
import { describeInFull, indexLine } from './skill-text.js';
import { countTokens } from './tokens.js';

const CACHED_PRICE = 0.1;
/** The conversation that layouts are priced on: ten turns of two model calls. */
const TURNS = 10;
/** How much of its budget a brief takes in a small catalog, as the context benchmark measures it. */
const BRIEF_FILLED = 0.45;

/** One line for each skill, in the order given, for as long as they fit. */
export function buildResidentIndex(hottestFirst: Skill[], budgetTokens: number): ResidentIndex {
  const index = create(ResidentIndexSchema, { text: 'Some of the skills:\n' });
  let tokens = countTokens(index.text);
  for (const skill of hottestFirst) {
    const line = indexLine(skill);
    tokens += countTokens(line);
    if (tokens > budgetTokens) break;
    index.text += line;
    index.skillIds.push(skill.id);
  }
  return index.skillIds.length > 0 ? index : create(ResidentIndexSchema);
}

/** Every skill in full, or nothing if that takes more than `limitTokens`. */
export function buildWholeIndex(skills: Iterable<Skill>, limitTokens: number): ResidentIndex | undefined {
  const described: [Skill, string][] = [];
  let tokens = 0;
  for (const skill of skills) {
    const text = describeInFull(skill);
    tokens += countTokens(text);
    if (tokens > limitTokens) return undefined;
    described.push([skill, text]);
  }
  described.sort(([a], [b]) => (a.id < b.id ? -1 : 1));
  return create(ResidentIndexSchema, {
    text: ['The skills:', ...described.map(([, text]) => text)].join('\n'),
    skillIds: described.map(([{ id }]) => id),
    describedHashes: described.map(([{ hash }]) => hash),
  });
}

/**
 * The catalog size up to which the whole of it, cached, costs less than routing. The prefix is paid in
 * full once and at the cached price after; a brief is new in each turn, and cached for its second call.
 */
export function wholeCatalogLimit(budgets: { indexTokens: number; briefTokens: number }): number {
  const prefixPaid = 1 + (2 * TURNS - 1) * CACHED_PRICE;
  const briefPaid = BRIEF_FILLED * TURNS * (1 + CACHED_PRICE);
  return budgets.indexTokens + (budgets.briefTokens * briefPaid) / prefixPaid;
}
