import type { Catalog } from './catalog.js';
import { exactScores } from './keyword-search.js';
import type { Features } from './network.js';
import { termsOfQuery, type QueryTerms } from './query-terms.js';
import type { Shortlist, Signal } from './shortlist.js';
import { askedIn, heldBy, type Asked } from './shared-words.js';

/** Added to a best score before dividing by it, so that the best of a bad lot does not look good. */
const WEAK = 0.2;
/** For the request as a whole: the postings to read, and the leaders to score exactly. */
const BUDGET = 8000;
const POOL = 48;
/** Places in a skill's exact scores. */
const [WORDS, GRAMS, PHRASES, FIRST_CLAUSE] = [0, 1, 2, 3];

export interface KeywordMatch {
  features: Features;
  /** The request's words that describe the skill. */
  matched: Asked[];
  /** Their share of its plain words. */
  described: number;
  /** For each clause, its score against the best for that clause. */
  byClause: number[];
}

export function keywordSignals(
  { terms, clauses, limit }: { terms: QueryTerms; clauses: string[]; limit: number },
  { keywords: index }: Catalog,
  shortlist: Shortlist,
): { overall: Signal; matchOf: (slot: number) => KeywordMatch } {
  const whole = [index.seek(terms.words), index.seek(terms.grams), index.seek(terms.phrases)];
  const byClause = clauses
    .map(termsOfQuery)
    .map(({ words, grams }) => index.seek(words).concat(index.seek(grams)));
  const scoresOf = exactScores(index, [...whole, ...byClause]);

  const leaders = shortlist.leadersFor(Math.max(POOL, limit), whole[WORDS]!.concat(whole[GRAMS]!), BUDGET);
  const pool = new Set(leaders.slice(0, POOL));
  for (const slot of shortlist.leadersFor(4, whole[PHRASES]!)) pool.add(slot);
  for (const sought of byClause) for (const slot of shortlist.leadersFor(8, sought)) pool.add(slot);
  const pick = (count: number, list: number): number =>
    shortlist.pick(count, pool, (slot) => scoresOf(slot)[list]!).best;
  const best = { words: pick(0, WORDS), grams: pick(5, GRAMS), phrases: pick(3, PHRASES) };
  const overall = shortlist.pick(30, pool, (slot) => scoresOf(slot)[WORDS]! + scoresOf(slot)[GRAMS]!);
  const bestOfClause = clauses.map((_, at) => pick(4, FIRST_CLAUSE + at));

  const bestPart = Math.max(0, ...bestOfClause) + WEAK;
  const mass = index.massOf(terms.words) + WEAK;
  const scale = 2 * best.words + WEAK;
  const { asked, plainWords } = askedIn(terms, index);

  function matchOf(slot: number): KeywordMatch {
    const scores = scoresOf(slot);
    const sum = scores[WORDS]! + scores[GRAMS]!;
    const held = heldBy(slot, asked, index);
    const ofWhole = sum / (overall.best + WEAK);
    const ofClauses = scores.slice(FIRST_CLAUSE);
    const byClause = ofClauses.map((score, at) => score / (bestOfClause[at]! + WEAK));
    const described = held.plainWords / (plainWords + 0.5);
    const parted = ofClauses.length > 0;
    const features = {
      words: scores[WORDS]! / (best.words + WEAK),
      grams: scores[GRAMS]! / (best.grams + WEAK),
      phrases: scores[PHRASES]! / (best.phrases + 2 * WEAK),
      strength: Math.log1p(sum),
      bestStrength: Math.log1p(overall.best),
      shareOfRequest: sum / mass,
      requestLength: Math.log1p(mass) / 2,
      inName: held.inName / scale,
      inDescription: held.inDescription / scale,
      onlyInParameters: held.onlyInParameters / scale,
      inValues: held.inValues / scale,
      onlyInBody: held.onlyInBody / mass,
      wordsDescribed: described,
      inExamples: held.inExamples / mass,
      rarestMatch: held.rarest,
      // How much of what the skill says of itself the request repeats: this tells near twins apart.
      nameCovered: held.nameFound / (held.name + 0.1),
      descriptionCovered: held.descriptionFound / (held.description + 0.5),
      bestClause: parted ? highest(ofClauses) / bestPart : ofWhole,
      winsClause: parted ? highest(byClause) : ofWhole,
      firstClause: parted ? ofClauses[0]! / bestPart : ofWhole,
      lastClause: parted ? ofClauses.at(-1)! / bestPart : ofWhole,
    };
    return { features, matched: held.matched, described, byClause };
  }

  return { overall: { ...overall, leaders }, matchOf };
}

function highest(scores: number[]): number {
  return scores.reduce((a, b) => Math.max(a, b));
}
