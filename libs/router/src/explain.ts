import type { Catalog } from './catalog.js';
import type { Evidence } from './evidence.js';
import { merged, type Features } from './network.js';
import { termsOfQuery } from './query-terms.js';
import { FIELDS, type Field } from './skill-terms.js';
import type { RankedSkill, Route } from './types.js';
import { wordsOf } from './words.js';

export interface Explanation {
  /** From 1. Undefined when nothing matched, or a hundred skills or more matched better. */
  rank: number | undefined;
  confidence: number;
  selected: boolean;
  /** Whether vectors took part. */
  mode: Evidence['mode'];
  smallTalk: boolean;
  /** The request's words that the skill holds, the most telling first. */
  terms: { term: string; fields: Field[] }[];
  /** The best few skills that rank above it. */
  behind: RankedSkill[];
  /** Everything that the ranker saw, by name. */
  features: Features;
}

export function explain(
  id: string,
  { query, evidence, route, catalog }: { query: string; evidence: Evidence; route: Route; catalog: Catalog },
): Explanation {
  const slot = catalog.slotOf(id)!;
  const at = route.ranked.findIndex((skill) => skill.id === id);
  const { keywords } = catalog;
  const held = new Map<number, { bits: number; rarity: number }>();
  keywords.forEachWord(slot, (id, bits) =>
    held.set(keywords.termAt(id), { bits, rarity: keywords.rarityAt(id) }),
  );
  const spelling = new Map(
    (query.match(/[\p{L}\p{M}]+/gu) ?? []).flatMap((word) => {
      const [stem, more] = wordsOf(word);
      return stem && !more ? [[stem, word.toLowerCase()] as const] : [];
    }),
  );
  const terms = termsOfQuery(query)
    .distinct.flatMap(({ text, term }) => (held.has(term) ? { text, ...held.get(term)! } : []))
    .sort((a, b) => b.rarity - a.rarity)
    .map(({ text, bits }) => ({
      term: spelling.get(text) ?? text,
      fields: (Object.keys(FIELDS) as Field[]).filter((field) => bits & FIELDS[field].bit),
    }));
  return {
    rank: at < 0 ? undefined : at + 1,
    confidence: route.ranked[at]?.confidence ?? 0,
    selected: route.selected.includes(id),
    mode: evidence.mode,
    smallTalk: evidence.smallTalk,
    terms,
    behind: route.ranked.slice(0, at < 0 ? 3 : Math.min(at, 3)),
    features: merged(evidence.candidates.find((candidate) => candidate.id === id)?.features ?? []),
  };
}
