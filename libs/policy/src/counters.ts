import type { Logger } from '@hermes/telemetry';
import type { Redis } from 'ioredis';
import { LRUCache } from 'lru-cache';

const COUNTERS_KEPT = 100_000;

/** Adding nothing opens no window. */
const ADD = `
if ARGV[1] ~= '0' then redis.call('SET', KEYS[1], 0, 'PX', ARGV[2], 'NX'); redis.call('INCRBY', KEYS[1], ARGV[1]) end
return {tonumber(redis.call('GET', KEYS[1]) or 0), redis.call('PTTL', KEYS[1])}`;

interface Count {
  total: number;
  msLeft: number;
}

/** Sums over fixed windows, shared through Redis. While it is away, each process goes on from the last sum it saw. */
export class Counters {
  private readonly local = new LRUCache<string, { total: number; endsAt: number }>({ max: COUNTERS_KEPT });
  private away = false;

  constructor(
    private readonly redis: Promise<Redis> | undefined,
    private readonly prefix: string,
    private readonly logger: Logger,
  ) {}

  /** It never throws. */
  async add(name: string, amount: number, windowSeconds: number): Promise<Count> {
    const now = Date.now();
    const seen = this.local.get(name);
    const window =
      seen && seen.total > 0 && seen.endsAt > now ? seen : { total: 0, endsAt: now + windowSeconds * 1000 };
    window.total += amount;
    this.local.set(name, window);
    const here = { total: window.total, msLeft: window.endsAt - now };

    const redis = await this.redis;
    if (!redis) return here;
    try {
      // A command would wait for the connection, and every request with it.
      if (redis.status !== 'ready') throw new Error('Redis is not connected');
      const reply = await redis.eval(ADD, 1, this.prefix + name, amount, windowSeconds * 1000);
      const [total, msLeft] = reply as [number, number];
      this.local.set(name, { total, endsAt: Date.now() + msLeft });
      this.away = false;
      return { total, msLeft };
    } catch (err) {
      if (!this.away)
        this.logger.warn({ err }, 'Limits are counted by each process alone until Redis is back');
      this.away = true;
      return here;
    }
  }
}
