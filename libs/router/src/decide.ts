import type { Candidate, Evidence } from './evidence.js';
import { probability, score, type Features, type Network } from './network.js';
import type { RankedSkill, Route } from './types.js';

/** Three fitted questions about a request. */
export interface Judges {
  /** Which candidate fits best? Scores are log odds among the candidates. */
  rank: Network;
  /** Does any skill of this catalog apply? */
  gate: Network;
  /** Is this runner-up needed as well as the best, rather than instead of it? */
  extra: Network;
}
export type Weights = Record<Evidence['mode'], Judges>;

export interface Scored {
  candidate: Candidate;
  score: number;
}

/** A rival that is a tenth as likely as the best keeps 0.7 of its confidence. */
const RIVAL_DISCOUNT = 0.15;
const DEEPEST_EXTRA_INTENT = 20;
/** A request less like a rejected one than this is not held against the skill. */
const LEAST_LIKENESS = 0.4;
const CERTAIN = 0.99;

export function rankCandidates({ candidates }: Evidence, rank: Network): Scored[] {
  return candidates
    .map((candidate) => ({
      candidate,
      score: score(rank, candidate.features) + 10 * Math.log(1e-3 + trust(candidate)),
    }))
    .sort((a, b) => b.score - a.score || (a.candidate.id < b.candidate.id ? -1 : 1));
}

export function gateFeatures(evidence: Evidence, best: Scored): Features[] {
  const ofRequest = {
    catalogSize: Math.log10(evidence.catalogSize) / 2,
    chattiness: 2 * evidence.chattiness,
  };
  return [...best.candidate.features, ofRequest];
}

/** For each runner-up, how far it answers a part of the request that the skills above it do not. */
export function extraFeatures(scored: Scored[]): Features[][] {
  const { candidate: best, score: bestScore } = scored[0]!;
  const answered = new Set(best.matched);
  const bestWorth = best.matched.reduce((sum, { worth }) => sum + worth, 0.5);
  const clauseLeads = [...best.byClause];
  return scored
    .slice(1, DEEPEST_EXTRA_INTENT)
    .map(({ candidate: { features, matched, byClause }, score }, at) => {
      let fresh = 0;
      let apart = 0;
      let all = 0.1;
      for (const word of matched) {
        all += word.worth;
        if (!best.matched.includes(word)) apart += word.worth;
        if (!answered.has(word)) fresh += word.worth;
        answered.add(word);
      }
      let clauseGain = 0;
      byClause.forEach((share, clause) => {
        clauseGain = Math.max(clauseGain, share - clauseLeads[clause]!);
        clauseLeads[clause] = Math.max(clauseLeads[clause]!, share);
      });
      const beside = {
        behind: Math.min(bestScore - score, 12) / 4,
        place: Math.log(at + 1) / 2,
        clauses: Math.log1p(byClause.length) / 2,
        clauseGain,
        freshWords: Math.min(fresh / bestWorth, 2),
        freshShare: fresh / all,
        shareApart: apart / all,
      };
      return [...features, beside];
    });
}

export function decide(
  evidence: Evidence,
  weights: Weights,
  options: { topK: number; threshold: number; limit: number },
): Route {
  const { rank, gate, extra } = weights[evidence.mode];
  const scored = rankCandidates(evidence, rank);
  const best = scored[0];
  if (!best) return { ranked: [], selected: [] };

  // The gate was fitted on whole sentences. It underrates a few bare words, even if the skill has them all.
  const plainMatch = best.candidate.described * (1 - evidence.chattiness);
  const applies = evidence.smallTalk
    ? 0
    : Math.max(probability(gate, gateFeatures(evidence, best)), plainMatch);
  const neededToo = extraFeatures(scored).map((features) => probability(extra, features));
  // Of several skills with one name, the best takes the mention.
  const named = evidence.named.map((ids) => scored.find(({ candidate }) => ids.has(candidate.id))?.candidate);
  const judged = scored.map(({ candidate, score }, at) => {
    const asRival = Math.exp(RIVAL_DISCOUNT * (score - best.score));
    const asExtra = neededToo[at - 1] ?? 0;
    const certain = named.includes(candidate) || (candidate.confirmed && !evidence.smallTalk);
    const share = Math.max(asRival, Math.sqrt(asExtra)) * trust(candidate);
    return {
      id: candidate.id,
      share,
      certain,
      confidence: certain ? CERTAIN + (1 - CERTAIN) * share : CERTAIN * applies * share,
      ownIntent: certain || asExtra >= 0.5,
    };
  });
  judged.sort((a, b) => b.confidence - a.confidence || b.share - a.share);

  // The best skill and its rivals share `topK` places; each further intent brings a place of its own.
  let places = options.topK;
  const selected = judged
    .filter(({ confidence }) => confidence > 0 && confidence >= options.threshold)
    .filter(({ ownIntent }, at) => (ownIntent && at > 0) || places-- > 0);
  const ranked: RankedSkill[] = [
    ...judged.map(({ id, confidence }) => ({ id, confidence })),
    ...evidence.others.map((id) => ({ id, confidence: 0 })),
  ];
  return { ranked: ranked.slice(0, options.limit), selected: selected.map(({ id }) => id) };
}

/** 1 for a skill with nothing against it, falling to 0 for one that was rejected for this very request. */
function trust({ rejected, confirmed }: Candidate): number {
  return confirmed ? 1 : Math.min(1, (1 - rejected) / (1 - LEAST_LIKENESS));
}
