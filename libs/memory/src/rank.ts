import type { Evidence } from './fact-index.js';
import { DAY_MS, type Fact } from './fact.js';

interface Recalled {
  fact: Fact;
  /** The chance that it bears on the request. */
  confidence: number;
}

/** `middle` is the score with even odds for a user with one fact. Among more, chance alone scores higher. */
export interface Curve {
  slope: number;
  middle: number;
  perDoubling: number;
}

/** `npm run bench -- sessions --fit` fits them; docs/memory.md says how. */
const WITH_MEANING: Curve = { slope: 7.5, middle: 0.53, perDoubling: 0.035 };
const KEYWORDS_ALONE: Curve = { slope: 11, middle: 0.2, perDoubling: 0.02 };
const MEANING_ALONE: Curve = { slope: 17.5, middle: 0.32, perDoubling: 0.02 };
/** The curves were fitted on no more facts than this. */
const MOST_FITTED = 64;
/** Log odds, set by hand: for a request that names a fact's whole topic, however long it is; and lost if it names none. */
const [NAMED, UNNAMED] = [1, 8];
/** Log odds for being new: enough to settle a near tie, and no more. */
const FRESHNESS = 0.2;
const HALF_FRESH_DAYS = 30;

export function logOdds({ slope, middle, perDoubling }: Curve, score: number, facts: number): number {
  return slope * (score - middle - perDoubling * Math.log2(Math.min(facts, MOST_FITTED)));
}

/** The best `limit` of those at or above the threshold. */
export function rank(evidence: Evidence[], limit: number, threshold: number): Recalled[] {
  const now = Date.now();
  const best: (Recalled & { order: number })[] = [];
  for (const { fact, keywords, named, meaning } of evidence) {
    const score = keywords + (meaning ?? 0);
    const odds = Math.max(
      logOdds(meaning === undefined ? KEYWORDS_ALONE : WITH_MEANING, score, evidence.length),
      named > 0 ? NAMED - UNNAMED * (1 - named) + Math.max(score, 0) : -Infinity,
    );
    // "What car do I have?" shares no word with "I drive a Volvo". That may recall a fact, but does not rank it higher.
    const paraphrased = meaning === undefined ? -Infinity : logOdds(MEANING_ALONE, meaning, evidence.length);
    const confidence = 1 / (1 + Math.exp(-Math.max(odds, paraphrased)));
    if (confidence < threshold || (score <= 0 && named === 0)) continue;
    const order = odds + FRESHNESS * 0.5 ** (Math.max(0, now - fact.at) / DAY_MS / HALF_FRESH_DAYS);
    const place = best.findLastIndex((other) => other.order >= order) + 1;
    if (place < limit) best.splice(place, 0, { fact, confidence, order });
    if (best.length > limit) best.pop();
  }
  return best;
}
