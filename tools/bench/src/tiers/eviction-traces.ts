import { createHash } from 'node:crypto';

export interface Entry {
  key: string;
  bytes: number;
  loadMs: number;
}

/** From 0 up to 1. */
type Random = () => number;

const SKILLS = 500;
const REQUESTS = 20_000;
const ZIPF_EXPONENT = 0.9;

/** Each makes a function that gives the skill of the nth request. Numbers from SKILLS up are used once. */
const PATTERNS = {
  zipf: (random: Random) => zipf(random),

  /** Every 2,000 requests end with a sweep of 500 skills that are never used again. */
  scan: (random: Random) => {
    const popular = zipf(random);
    return (n: number) => (n % 2000 < 1500 ? popular() : SKILLS + n);
  },

  /** Cycles over 60% of the catalog, more than any capacity holds: LRU's worst case. */
  loop: () => (n: number) => n % (SKILLS * 0.6),

  /** Other skills become the popular ones every 2,000 requests. */
  shifting: (random: Random) => {
    const popular = zipf(random);
    return (n: number) => (popular() + Math.floor(n / 2000) * 137) % SKILLS;
  },

  /** Eight conversations each stay on a random skill for five calls on average: LRU's best case. */
  bursts: (random: Random) => {
    const current: number[] = [];
    return () => {
      const conversation = Math.floor(random() * 8);
      const stays = random() < 0.8 ? current[conversation] : undefined;
      return (current[conversation] = stays ?? Math.floor(random() * SKILLS));
    };
  },
} satisfies Record<string, (random: Random) => (n: number) => number>;

export type Pattern = keyof typeof PATTERNS;

/**
 * With `mixed` costs, sizes run from 5 to 80 MB and loads from 30 to 1,000 ms, log-uniform and independent of
 * each other and of popularity. With `equal` costs a policy can win only by predicting uses.
 */
export function makeTrace(
  pattern: Pattern,
  costs: 'mixed' | 'equal',
  seed: number,
): { requests: Entry[]; catalogBytes: number } {
  const random = seeded(seed);
  const between = (low: number, high: number): number =>
    Math.round(low * (high / low) ** (costs === 'mixed' ? random() : 0.5));
  const newEntry = (skill: number): Entry => ({
    key: `skill-${skill}`,
    bytes: between(5e6, 80e6),
    loadMs: between(30, 1000),
  });
  const catalog = Array.from({ length: SKILLS }, (_, skill) => newEntry(skill));
  const skillOf: (n: number) => number = PATTERNS[pattern](random);
  return {
    requests: Array.from({ length: REQUESTS }, (_, n) => skillOf(n)).map(
      (skill) => catalog[skill] ?? newEntry(skill),
    ),
    catalogBytes: catalog.reduce((sum, { bytes }) => sum + bytes, 0),
  };
}

function zipf(random: Random): () => number {
  let total = 0;
  const cumulative = Array.from({ length: SKILLS }, (_, rank) => (total += (rank + 1) ** -ZIPF_EXPONENT));
  return () => {
    const target = random() * total;
    return cumulative.findIndex((sum) => sum > target);
  };
}

export function seeded(seed: number): Random {
  let draws = 0;
  return () => createHash('md5').update(`${seed}:${draws++}`).digest().readUInt32BE() / 2 ** 32;
}
