import { LRUCache } from 'lru-cache';

/** A session's expectations fade, as most are about the model call that is under way. */
const HALF_LIFE_MS = 5000;
const LIVE_SESSIONS = 2000;

const faded = (chance: number, ms: number): number => chance * 2 ** (-ms / HALF_LIFE_MS);

/** What live sessions expect to use. All chances fade alike, so a key's sum is kept, and never added up anew. */
export class Expectations {
  private readonly sums = new Map<string, { chance: number; at: number; sessions: number }>();
  private readonly sessions = new LRUCache<string, { chances: Map<string, number>; at: number }>({
    max: LIVE_SESSIONS,
    dispose: ({ chances, at }) => this.count(chances, at, -1),
  });

  constructor(private readonly now: () => number) {}

  /** Replaces what the session expected before. */
  set(session: string, chances: Map<string, number>): void {
    const at = this.now();
    this.sessions.set(session, { chances, at });
    this.count(chances, at, 1);
  }

  chanceOf(key: string, now = this.now()): number {
    const sum = this.sums.get(key);
    return sum ? faded(sum.chance, now - sum.at) : 0;
  }

  private count(chances: Map<string, number>, at: number, sign: 1 | -1): void {
    const now = this.now();
    for (const [key, given] of chances) {
      const sessions = (this.sums.get(key)?.sessions ?? 0) + sign;
      const chance = Math.max(0, this.chanceOf(key, now) + sign * faded(given, now - at));
      if (sessions === 0) this.sums.delete(key);
      else this.sums.set(key, { chance, at: now, sessions });
    }
  }
}
