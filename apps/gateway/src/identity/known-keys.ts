import { createHash } from 'node:crypto';
import { keysOf } from '@hermes/keys';
import { shared, type Platform } from '@hermes/platform';
import type { Caller } from '@hermes/proto';
import { LRUCache } from 'lru-cache';

/** How long PostgreSQL is not asked again. SQLite is asked each time, which costs next to nothing. */
const FRESH_MS = 1000;
/** How long the last answer stands in for a database that is away. */
const STALE_MS = 300_000;
const PATIENCE_MS = 500;
const ANY = 'any';

interface Known {
  value: unknown;
  at: number;
  asking?: Promise<unknown>;
  away?: boolean;
}

/** The key store as a request sees it: an outage does not lock out a key that was good a moment ago. */
class KnownKeys {
  private readonly known = new LRUCache<string, Known>({ max: 50_000, ttl: STALE_MS });
  private everMade = false;

  constructor(private readonly platform: Platform) {}

  async holderOf(secret: string): Promise<Caller | undefined> {
    const name = createHash('sha256').update(secret).digest('hex');
    return this.recall(name, () => keysOf(this.platform).holderOf(secret));
  }

  async anyEverMade(): Promise<boolean> {
    return (this.everMade ||= await this.recall(ANY, () => keysOf(this.platform).anyEverMade()));
  }

  /** After a key is made or revoked here. */
  forget(): void {
    this.known.clear();
  }

  private async recall<T>(name: string, ask: () => Promise<T>): Promise<T> {
    const askAndKeep = async (): Promise<T> => {
      const value = await ask();
      // Unknown keys are not kept, or they could push the good ones out.
      if (value === undefined) this.known.delete(name);
      else this.known.set(name, { value, at: performance.now() });
      return value;
    };
    const last = this.known.get(name);
    if (!last) return askAndKeep();
    if (this.platform.config.database.url && performance.now() - last.at < FRESH_MS) return last.value as T;

    last.asking ??= askAndKeep()
      .catch(() => ((last.away = true), last.value))
      .finally(() => (last.asking = undefined));
    if (last.away) return last.value as T;
    const { asking } = last;
    return new Promise((resolve) => {
      const late = setTimeout(() => ((last.away = true), resolve(last.value as T)), PATIENCE_MS);
      void asking.then((value) => (clearTimeout(late), resolve(value as T)));
    });
  }
}

export const knownKeysOf = shared((platform) => new KnownKeys(platform));
