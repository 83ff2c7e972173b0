import { create } from '@bufbuild/protobuf';
import { ThresholdAdviceSchema, type ThresholdAdvice } from '@hermes/proto';
import type { KeptSegment } from '@hermes/tracing';

export const LEAST_USES = 50;
const THRESHOLDS = Array.from({ length: 17 }, (_, i) => (90 - 5 * i) / 100);
/** A lower threshold is not advised for fewer hits than this, nor a higher one for fewer skills a turn. */
const WORTH_HAVING = { hits: 0.02, skills: 0.1 };

export interface RoutedTurn {
  /** The router's confidence in each of its best `top_k`. */
  best: number[];
  /** And in each skill that the model then used; zero for one that was not among those. */
  used: number[];
}

export function routedTurnsIn(segments: KeptSegment[]): RoutedTurn[] {
  const numbers = (list = ''): number[] => (list ? list.split(',').map(Number) : []);
  return segments.flatMap(({ stages }) => {
    const { confidences, used_ranks: ranks } = stages.at(-1)?.attributes ?? {};
    const best = numbers(confidences);
    return confidences || ranks ? [{ best, used: numbers(ranks).map((rank) => best[rank - 1] ?? 0) }] : [];
  });
}

/** The highest threshold that loses hardly any of the skills that were used. Undefined with too few of them. */
export function adviseOnThreshold(turns: RoutedTurn[], configured: number): ThresholdAdvice | undefined {
  const [best, used] = [turns.flatMap((turn) => turn.best), turns.flatMap((turn) => turn.used)];
  if (used.length < LEAST_USES) return undefined;
  const attempt = (threshold: number) => {
    const passing = (all: number[]): number => all.filter((one) => one > 0 && one >= threshold).length;
    return { threshold, hitRate: passing(used) / used.length, skillsPerTurn: passing(best) / turns.length };
  };
  const [present, tried] = [attempt(configured), THRESHOLDS.map(attempt)];
  const enough = Math.max(...tried.map(({ hitRate }) => hitRate)) - WORTH_HAVING.hits;
  const highest = tried.find(({ hitRate }) => hitRate >= enough) ?? present;
  const noBetter =
    present.hitRate >= enough && present.skillsPerTurn - highest.skillsPerTurn < WORTH_HAVING.skills;
  return create(ThresholdAdviceSchema, {
    turns: turns.length,
    present,
    advised: noBetter ? present : highest,
  });
}
