import type { Catalog } from './catalog.js';
import type { Features } from './network.js';
import { massOf, termsOfQuery, type QueryTerms } from './query-terms.js';
import type { Shortlist, Signal } from './shortlist.js';
import { FIELDS } from './skill-terms.js';
import { isUnspaced, isWord } from './terms.js';

const { name, description, keywords, examples, parameters, values, body } = FIELDS;
/** The fields in which an author says what a skill is for. */
const DESCRIBING = name.bit | description.bit | keywords.bit | examples.bit;
/** Added to a best score before dividing by it, so that the best of a bad lot does not look good. */
const WEAK = 0.2;

export interface KeywordMatch {
  features: Features;
  /** The request's words that describe the skill, each with its worth. */
  matched: Map<string, number>;
  /** For each clause, its score against the best for that clause. */
  byClause: number[];
}

export function keywordSignals(
  terms: QueryTerms,
  clauses: string[],
  catalog: Catalog,
  shortlist: Shortlist,
): { overall: Signal; matchOf: (slot: number) => KeywordMatch } {
  const index = catalog.keywords;
  const words = shortlist.byTerms(0, terms.words);
  const grams = shortlist.byTerms(5, terms.grams);
  const phrases = shortlist.byTerms(3, terms.phrases);
  const sum = new Float32Array(words.scores.length);
  for (let slot = 0; slot < sum.length; slot++) sum[slot] = words.scores[slot]! + grams.scores[slot]!;
  const overall = shortlist.byScores(30, sum);
  const parts = clauses.map(termsOfQuery).map((clause) => shortlist.byTerms(4, clause.words, clause.grams));
  const bestPart = Math.max(0, ...parts.map(({ best }) => best));
  const mass = massOf(terms.words, index) + WEAK;
  const worths = [...terms.words].map(([word, weight]) => [word, weight * index.rarity(word)] as const);
  // Most pairs of characters straddle two words, and no skill could be expected to hold them.
  const plain = [...terms.words.keys()].filter((word) =>
    isUnspaced(word) ? word.length === 1 : !/^\d/.test(word),
  );

  function matchOf(slot: number): KeywordMatch {
    const held = worths
      .map(([word, worth]) => ({ word, worth, fields: index.fieldsOf(slot, word) }))
      .filter(({ fields }) => fields);
    const worthIn = (bits: number, unless = 0) =>
      held.reduce((total, { worth, fields }) => total + (fields & bits && !(fields & unless) ? worth : 0), 0);
    const scale = 2 * words.best + WEAK;
    const matched = new Map(
      held.filter(({ fields }) => fields & DESCRIBING).map(({ word, worth }) => [word, worth]),
    );
    const byClause = parts.map(({ scores, best }) => scores[slot]! / (best + WEAK));
    const ofWhole = sum[slot]! / (overall.best + WEAK);
    const features = {
      words: words.scores[slot]! / (words.best + WEAK),
      grams: grams.scores[slot]! / (grams.best + WEAK),
      phrases: phrases.scores[slot]! / (phrases.best + 2 * WEAK),
      strength: Math.log1p(sum[slot]!),
      bestStrength: Math.log1p(overall.best),
      shareOfRequest: sum[slot]! / mass,
      requestLength: Math.log1p(mass) / 2,
      inName: worthIn(name.bit | keywords.bit) / scale,
      inDescription: worthIn(DESCRIBING) / scale,
      onlyInParameters: worthIn(parameters.bit, DESCRIBING) / scale,
      inValues: worthIn(values.bit) / scale,
      onlyInBody: worthIn(body.bit, DESCRIBING) / mass,
      wordsDescribed: plain.filter((word) => matched.has(word)).length / (plain.length + 0.5),
      inExamples: worthIn(examples.bit | keywords.bit) / mass,
      rarestMatch: Math.max(0, ...matched.values()),
      ...coverage(slot),
      bestClause: parts.length
        ? Math.max(...parts.map(({ scores }) => scores[slot]!)) / (bestPart + WEAK)
        : ofWhole,
      winsClause: parts.length ? Math.max(...byClause) : ofWhole,
      firstClause: parts[0] ? parts[0].scores[slot]! / (bestPart + WEAK) : ofWhole,
      lastClause: parts[0] ? parts.at(-1)!.scores[slot]! / (bestPart + WEAK) : ofWhole,
    };
    return { features, matched, byClause };
  }

  /** How much of what the skill says of itself the request repeats: this tells near twins apart. */
  function coverage(slot: number): Features {
    const sums = { name: 0, nameFound: 0, description: 0, descriptionFound: 0 };
    index.forEachTerm(slot, name.bit | description.bit, (term, fields, rarity) => {
      if (!isWord(term)) return;
      // Whole numbers add up the same in any order.
      const worth = Math.round(rarity * 1000);
      const found = terms.words.has(term) ? worth : 0;
      if (fields & name.bit) sums.name += worth;
      if (fields & name.bit) sums.nameFound += found;
      if (fields & description.bit) sums.description += worth;
      if (fields & description.bit) sums.descriptionFound += found;
    });
    return {
      nameCovered: sums.nameFound / (sums.name + 100),
      descriptionCovered: sums.descriptionFound / (sums.description + 500),
    };
  }

  return { overall, matchOf };
}
