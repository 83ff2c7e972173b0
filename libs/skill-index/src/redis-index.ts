import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { HermesError, messageOf } from '@hermes/errors';
import type { Redis } from 'ioredis';
import { BufferedCallCounts, type Counts } from './call-counts.js';
import { BEGIN, HEAD, MARK_WHOLE, ROWS_AFTER, WRITE } from './redis-scripts.js';
import { WIPED, type IndexHead, type IndexRow, type IndexWrite, type SkillIndex } from './skill-index.js';

export interface RedisIndexOptions {
  url: string;
  /** The hash of entries. The index's other keys, and its channel, begin with it. */
  key: string;
  /** Names the store that it is built from. A process with another store may then read it, but not write. */
  store?: string;
}

const TIMEOUT_MS = 3000;
/** The counts of a skill that nobody has called for this long are dropped. */
const COUNTS_TTL_SECONDS = 30 * 24 * 3600;

/** Succeeds with Redis down too: commands then fail at once, until it is back. */
export async function openRedisIndex({ url, key, store }: RedisIndexOptions): Promise<SkillIndex> {
  // Once bundled, a CommonJS package that is imported late has only its default export.
  const { Redis } = (await import('ioredis')).default;
  const redis = new Redis(url, {
    enableOfflineQueue: false,
    maxRetriesPerRequest: 0,
    connectTimeout: TIMEOUT_MS,
    commandTimeout: TIMEOUT_MS,
    disconnectTimeout: 0,
    retryStrategy: (attempt) => Math.min(attempt * 100, 1000),
  });
  const index = new RedisIndex(redis, key, store);
  await once(redis, 'ready', { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {});
  return index;
}

class RedisIndex implements SkillIndex {
  readonly callCounts = new BufferedCallCounts({
    add: (counts) => this.addCounts(counts),
    read: (id) => this.readCounts(id),
  });
  private readonly channel: string;
  private connectionError?: unknown;

  constructor(
    private readonly redis: Redis,
    private readonly key: string,
    private readonly store: string | undefined,
  ) {
    this.channel = `${key}:changed`;
    redis.on('error', (error) => (this.connectionError = error));
    redis.on('ready', () => (this.connectionError = undefined));
  }

  async head(): Promise<IndexHead | undefined> {
    return toHead(await this.run<Buffer[]>(HEAD, []));
  }

  async rowsAfter(generation: number, limit: number): Promise<{ head?: IndexHead; rows: IndexRow[] }> {
    type Reply = [Buffer[], [Buffer, Buffer, Buffer, Buffer][]];
    const [head, rows] = await this.run<Reply>(ROWS_AFTER, [generation, limit]);
    return {
      head: toHead(head),
      rows: rows.map(([id, score, stamp, entry]) => ({
        id: id.toString(),
        generation: Number(score.toString()),
        stamp: stamp.toString(),
        entry,
      })),
    };
  }

  subscribe(onWrite: () => void): () => void {
    const listener = this.redis.duplicate({ autoResubscribe: false });
    listener.on('error', () => {}); // The reader's own polls report an outage.
    listener.on('message', onWrite);
    // Writes may have been missed while the connection was down.
    listener.on('ready', () => void listener.subscribe(this.channel).then(onWrite, () => {}));
    return () => listener.disconnect();
  }

  async begin(): Promise<IndexHead> {
    await this.claim();
    return toHead(await this.run<Buffer[]>(BEGIN, [randomUUID()])) as IndexHead;
  }

  async stamps(ids?: string[]): Promise<Map<string, string>> {
    const key = `${this.key}:stamps`;
    if (!ids) return new Map(Object.entries(await this.ask(this.redis.hgetall(key))));
    const stamps = ids.length > 0 ? await this.ask(this.redis.hmget(key, ...ids)) : [];
    return new Map(ids.flatMap((id, i) => (stamps[i] ? [[id, stamps[i]] as const] : [])));
  }

  async write(epoch: string, writes: IndexWrite[]): Promise<string[]> {
    await this.claim();
    const rows = writes.flatMap(({ id, expected, stamp, entry }) => [
      ...[id, expected, stamp],
      ...(entry ? ['set', Buffer.from(entry)] : ['keep', '']),
    ]);
    const lost = await this.run<Buffer[] | null>(WRITE, [epoch, this.channel, ...rows]);
    if (!lost) throw new HermesError('unavailable', WIPED);
    return lost.map(String);
  }

  async markWhole(epoch: string): Promise<void> {
    const listeners = await this.run<unknown>(MARK_WHOLE, [epoch, this.channel]);
    if (typeof listeners !== 'number') throw new HermesError('unavailable', WIPED);
  }

  async close(): Promise<void> {
    await this.callCounts.flush();
    this.redis.disconnect();
  }

  /** A builder with another store would take every skill here for deleted. */
  private async claim(): Promise<void> {
    if (!this.store) return;
    const key = `${this.key}:store`;
    const [, owner] = await this.ask(Promise.all([this.redis.setnx(key, this.store), this.redis.get(key)]));
    if (owner === null || owner === this.store) return;
    throw new HermesError(
      'invalid_config',
      `The index in Redis belongs to the store ${owner}, not ${this.store}. Set another meta_index_key, or hand it over by deleting the key ${key}.`,
    );
  }

  private async addCounts(counts: (Counts & { id: string; hash: string })[]): Promise<void> {
    const batch = this.redis.multi();
    for (const { id, hash, calls, errors } of counts) {
      const key = `${this.key}:calls:${id}`;
      batch.hincrby(key, hash, calls).hincrby(key, `${hash}:errors`, errors).expire(key, COUNTS_TTL_SECONDS);
    }
    await batch.exec();
  }

  private async readCounts(id: string): Promise<Map<string, Counts>> {
    const fields = await this.ask(this.redis.hgetall(`${this.key}:calls:${id}`));
    return new Map(
      Object.keys(fields)
        .filter((field) => !field.endsWith(':errors'))
        .map((hash) => [hash, { calls: Number(fields[hash]), errors: Number(fields[`${hash}:errors`]) }]),
    );
  }

  private run<T>(script: string, args: (string | number | Buffer)[]): Promise<T> {
    const keys = [this.key, `${this.key}:stamps`, `${this.key}:log`, `${this.key}:head`];
    return this.ask(this.redis.callBuffer('eval', [script, keys.length, ...keys, ...args])) as Promise<T>;
  }

  private async ask<T>(reply: Promise<T>): Promise<T> {
    try {
      return await reply;
    } catch (error) {
      const cause = this.connectionError ?? error;
      throw new HermesError('unavailable', `The index in Redis cannot be used: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
}

function toHead(reply: Buffer[]): IndexHead | undefined {
  const [epoch, generation, whole] = reply.map(String);
  return epoch === undefined ? undefined : { epoch, generation: Number(generation), whole: whole === '1' };
}
