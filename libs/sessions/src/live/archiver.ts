import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '@hermes/database';
import type { Logger } from '@hermes/telemetry';
import pLimit from 'p-limit';
import { writeSession } from '../archive/write.js';
import { ARCHIVED, CLAIM, SNAPSHOT } from './redis-scripts.js';
import type { SessionRedis } from './session-redis.js';

/** In the set of known sessions, it says that none is missing. */
export const ALL_KNOWN = 'all';

const SWEEP_MS = 1000;
/** A session's holder archives it. Others step in after this long. */
const LEFT_TO_HOLDER_MS = 5000;
const AT_ONCE = 4;
/** Past this many, a released session is left to the sweep. */
const MOST_QUEUED = 1000;
const PAGE = 100;

export interface ArchiverOptions {
  db: Database;
  redis: SessionRedis;
  ttlSeconds: number;
  /** Also archive what other processes left. */
  sweeps: boolean;
  logger: Logger;
}

/** Copies sessions from Redis to the database, off the turn's path. Only then may a live copy expire. */
export class Archiver {
  private readonly limit = pLimit(AT_ONCE);
  private readonly queued = new Set<Promise<void>>();
  private readonly closing = new AbortController();
  private readonly sweeping: Promise<void> | undefined;
  private failing = false;

  constructor(private readonly options: ArchiverOptions) {
    if (options.sweeps) this.sweeping = this.sweepUntilClosed();
  }

  soon(key: string): void {
    if (this.queued.size >= MOST_QUEUED) return;
    const done: Promise<void> = this.archive(key)
      .catch((err: unknown) => this.noteFailure(err))
      .finally(() => this.queued.delete(done));
    this.queued.add(done);
  }

  async settle(keyPrefix?: string): Promise<void> {
    if (keyPrefix === undefined) return void (await Promise.all(this.queued));
    const { redis } = this.options;
    let cursor = '0';
    do {
      const [next, found] = await redis.ask((client) =>
        client.zscan(redis.unarchived, cursor, 'MATCH', `${keyPrefix}*`, 'COUNT', 1000),
      );
      await Promise.all(found.filter((_, i) => i % 2 === 0).map((key) => this.archive(key)));
      cursor = next;
    } while (cursor !== '0');
  }

  async close(): Promise<void> {
    this.closing.abort();
    // What is not archived in time is safe in Redis.
    await Promise.race([
      Promise.all([this.sweeping, ...this.queued]),
      sleep(LEFT_TO_HOLDER_MS, 0, { ref: false }),
    ]);
  }

  private archive(key: string): Promise<void> {
    const { db, redis, ttlSeconds } = this.options;
    return this.limit(async () => {
      const [uid, savedAt, turnCount, state, ...turns] = await redis.run<Buffer[]>(SNAPSHOT, key);
      if (!uid || !savedAt || !turnCount || !state) return;
      const change = { key, uid: String(uid), savedAt: Number(String(savedAt)), state, turns };
      await db.transaction((sql) => writeSession(sql, change), { lock: key });
      await redis.run(ARCHIVED, key, [uid, savedAt, turnCount, ttlSeconds]);
      this.failing = false;
    });
  }

  private async sweepUntilClosed(): Promise<void> {
    const { signal } = this.closing;
    await this.warnIfForgetful().catch(() => {});
    while (!signal.aborted) {
      await this.sweep().catch((err: unknown) => this.noteFailure(err));
      await sleep(SWEEP_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  private async sweep(): Promise<void> {
    await this.learnOfAllSessions();
    for (let full = true; full && !this.closing.signal.aborted;) {
      const now = Date.now();
      const keys = await this.options.redis.run<Buffer[]>(CLAIM, '', [now - LEFT_TO_HOLDER_MS, now, PAGE], 0);
      await Promise.all(keys.map((key) => this.archive(String(key))));
      full = keys.length === PAGE;
    }
  }

  /** So that while the database is away, a new session can be told from one whose live copy has expired. */
  private async learnOfAllSessions(): Promise<void> {
    const { db, redis } = this.options;
    if (await redis.ask((client) => client.sismember(redis.known, ALL_KNOWN), 0)) return;
    for (let after: string | undefined = ''; after !== undefined && !this.closing.signal.aborted;) {
      const page = 'SELECT key FROM sessions WHERE key > ? ORDER BY key LIMIT 5000';
      const keys: string[] = (await db.all<{ key: string }>(page, after)).map(({ key }) => key);
      await redis.ask((client) => client.sadd(redis.known, keys.length > 0 ? keys : [ALL_KNOWN]), 0);
      after = keys.at(-1);
    }
  }

  private async warnIfForgetful(): Promise<void> {
    const { redis, logger } = this.options;
    if (/aof_enabled:0/.test(await redis.ask((client) => client.info('persistence'), 0))) {
      logger.warn('Redis keeps no append-only file, so its restart can lose turns. Set "appendonly yes".');
    }
  }

  private noteFailure(err: unknown): void {
    if (!this.failing && !this.closing.signal.aborted) {
      this.options.logger.warn(
        { err },
        'Sessions are not being archived. They stay in Redis until they are.',
      );
    }
    this.failing = true;
  }
}
