import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { haveServer, startRedis } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { RedisVectorStore, SqliteVectorStore, type VectorStore } from './index.js';

const A = Float32Array.of(0.6, -0.8);
const B = Float32Array.of(0, 1);

/** `prepare` makes an empty store, and returns a way to connect to it. */
function contract(prepare: () => () => VectorStore): void {
  function twoConnections(): [VectorStore, VectorStore] {
    const connect = prepare();
    const stores: [VectorStore, VectorStore] = [connect(), connect()];
    for (const store of stores) onTestFinished(() => store.close());
    return stores;
  }

  it('gives another connection the very vectors that were put', async () => {
    const [writer, reader] = twoConnections();
    await writer.put('m', new Map(Object.entries({ a: A, b: Float32Array.of(9, 0, 1).subarray(1) })));
    expect(await reader.get('m', ['b', 'absent', 'a'])).toEqual(new Map(Object.entries({ a: A, b: B })));
    expect(await reader.missing('m', ['b', 'absent', 'a'])).toEqual(['absent']);
  });

  it('keeps models apart, in reading and in deleting', async () => {
    const [store] = twoConnections();
    await store.put('one', new Map([['a', A]]));
    expect(await store.missing('two', ['a'])).toEqual(['a']);
    await store.put('two', new Map([['a', B]]));
    await store.delete('one', ['a']);
    expect((await store.get('one', ['a'])).size).toBe(0);
    expect((await store.get('two', ['a'])).get('a')).toEqual(B);
  });

  it('takes empty lists, and the same vector twice', async () => {
    const [store] = twoConnections();
    await store.put('m', new Map());
    await store.delete('m', []);
    await store.put('m', new Map([['a', A]]));
    await store.put('m', new Map([['a', A]]));
    expect(await store.get('m', [])).toEqual(new Map());
    expect(await store.missing('m', ['a'])).toEqual([]);
  });
}

describe('vectors in SQLite', () => {
  contract(() => {
    const file = join(scratchFolder(), 'vectors.db');
    return () => new SqliteVectorStore(file);
  });
});

suiteThatNeeds({ Redis: await haveServer('redis') }, 'vectors in Redis', () => {
  let server: Awaited<ReturnType<typeof startRedis>>;
  let redis: Redis;
  beforeAll(async () => {
    server = await startRedis();
    redis = new Redis(server.url);
  });
  afterAll(async () => {
    redis.disconnect();
    await server.stop();
  });
  contract(() => {
    const prefix = randomUUID();
    return () => new RedisVectorStore(redis, prefix);
  });
});
