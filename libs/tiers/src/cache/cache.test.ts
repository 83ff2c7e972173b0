import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { haveServer, startMemcached, startRedis } from '@hermes/services';
import { openSqlite } from '@hermes/sqlite';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { Redis } from 'ioredis';
import memjs from 'memjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDiskCache } from './disk.js';
import { openMemcached } from './memcached.js';
import { openRedisCache } from './redis.js';
import { itemKey } from './memcached.js';
import { prefixOf } from './redis-scripts.js';

const PREFIX = prefixOf('hermes');

const bytes = (size) => new Uint8Array(randomBytes(size));
const EVENTUALLY = { timeout: 20_000 };

function opener(open, place) {
  return async (options = {}) => {
    const cache = await open({ ...place, maxBytes: 10e6, ttlSeconds: 600, ...options });
    onTestFinished(() => cache.close());
    return cache;
  };
}

// Each backend gives a fresh place to open caches on, and reads and writes what is stored there directly.

async function disk() {
  const folder = scratchFolder();
  const sql = (work) => {
    const db = openSqlite(join(folder, 'cache.db'), ['']);
    const result = work(db);
    db.close();
    return result;
  };
  return {
    folder,
    open: opener(openDiskCache, { folder }),
    stored: async (key) =>
      sql((db) => db.prepare('SELECT * FROM envelopes WHERE key = ?').get(key)?.envelope),
    store: async (key, raw) =>
      sql((db) => db.prepare('UPDATE envelopes SET envelope = ? WHERE key = ?').run(raw, key)),
  };
}

async function redis() {
  const server = await startRedis();
  const client = new Redis(server.url).on('error', () => {});
  onTestFinished(() => (client.disconnect(), server.stop()));
  return {
    server,
    client,
    open: opener(openRedisCache, server),
    stored: async (key) => (await client.getBuffer(`${PREFIX}entry:${key}`)) ?? undefined,
    store: (key, raw) => client.set(`${PREFIX}entry:${key}`, raw),
  };
}

async function memcached() {
  const server = await startMemcached();
  const client = memjs.Client.create(server.url, { timeout: 20 });
  onTestFinished(() => (client.close(), server.stop()));
  return {
    server,
    client,
    open: opener(openMemcached, server),
    stored: async (key) => (await client.get(itemKey(key, 0))).value ?? undefined,
    store: (key, raw) => client.set(itemKey(key, 0), raw, {}),
  };
}

function everyCache(backend) {
  test('what one client sets, another gets, replaces and deletes', async () => {
    const { open } = await backend();
    const [a, b, first, second] = [await open(), await open(), bytes(100), bytes(10)];
    expect(await a.get('k')).toBeUndefined();
    expect(await a.set('k', first)).toBe(true);
    expect(await b.get('k')).toEqual(first);
    await b.set('k', second);
    expect(await a.get('k')).toEqual(second);
    await b.delete('k');
    await b.delete('k');
    expect(await a.get('k')).toBeUndefined();
  });

  test('any key and any size of value come back whole', async () => {
    const cache = await (await backend()).open();
    const entries = [
      ['', bytes(1)],
      ['total', bytes(0)],
      ['a key\r\nwith 空格', bytes(5)],
      [`${'k'.repeat(1000)}1`, bytes(3_500_000)],
      [`${'k'.repeat(1000)}2`, bytes(5)],
    ];
    for (const [key, value] of entries) expect(await cache.set(key, value)).toBe(true);
    for (const [key, value] of entries) expect(Buffer.compare(await cache.get(key), value)).toBe(0);
  });

  test('an entry expires, by the default TTL or by its own', async () => {
    const cache = await (await backend()).open({ ttlSeconds: 1 });
    await cache.set('long', bytes(1), { ttlSeconds: 90 * 24 * 3600 });
    await cache.set('short', bytes(1));
    await expect.poll(() => cache.get('short'), EVENTUALLY).toBeUndefined();
    expect(await cache.get('long')).toBeDefined();
  });

  test('a value over the budget is refused, takes the old one with it, and evicts nothing', async () => {
    const cache = await (await backend()).open({ maxBytes: 5000 });
    await cache.set('other', bytes(10));
    await cache.set('k', bytes(10));
    expect(await cache.set('k', bytes(5001))).toBe(false);
    expect(await cache.get('k')).toBeUndefined();
    expect(await cache.get('other')).toBeDefined();
  });

  test.each([
    ['with a flipped bit', (raw) => Buffer.concat([raw.subarray(0, -1), Buffer.of(raw.at(-1) ^ 1)])],
    ['that was cut short', (raw) => raw.subarray(0, 1)],
    ['that belongs to another key', (_, other) => other],
  ])('an entry %s is a miss, and is dropped', async (_, damage) => {
    const { open, stored, store } = await backend();
    const cache = await open();
    await Promise.all([cache.set('k', bytes(100)), cache.set('other', bytes(100))]);
    await store('k', damage(Buffer.from(await stored('k')), Buffer.from(await stored('other'))));
    expect(await cache.get('k')).toBeUndefined();
    expect(await stored('k')).toBeUndefined();
  });
}

function everyCacheWithABudget(backend) {
  const held = async (cache, keys) => {
    const values = await Promise.all([...keys].map((key) => cache.get(key)));
    return [...keys].filter((_, i) => values[i]);
  };

  test('the least recently used entry goes first, whichever client used it', async () => {
    const { open } = await backend();
    const [one, two] = [await open({ maxBytes: 35_000 }), await open({ maxBytes: 35_000 })];
    for (const key of 'abc') await one.set(key, bytes(10_000));
    await two.get('a');
    await one.set('d', bytes(10_000));
    expect(await held(one, 'abcd')).toEqual(['a', 'c', 'd']);
  });

  test('clients that write at once share one budget', async () => {
    const { open } = await backend();
    const clients = await Promise.all([1, 2, 3].map(() => open({ maxBytes: 105_000 })));
    const keys = Array.from({ length: 90 }, (_, i) => `k${i}`);
    await Promise.all(keys.map((key, i) => clients[i % 3].set(key, bytes(10_000))));
    expect(await held(clients[0], keys)).toHaveLength(10);
  });

  test('replaced, deleted and expired entries give their room back', async () => {
    const cache = await (await backend()).open({ maxBytes: 35_000 });
    for (const key of 'abbbc') await cache.set(key, bytes(10_000));
    await cache.delete('c');
    await cache.set('d', bytes(10_000), { ttlSeconds: 0.05 });
    await expect.poll(() => cache.get('d'), EVENTUALLY).toBeUndefined();
    await cache.set('e', bytes(10_000));
    expect(await held(cache, 'abcde')).toEqual(['a', 'b', 'e']);
  });
}

/** A way to the real server that can stall, as a network does: it lets `allowance` more bytes of replies by. */
async function unreliablePathTo(server) {
  const path = { allowance: Infinity, url: '' };
  const proxy = createServer((near) => {
    const far = connect(server.port, server.host);
    near.pipe(far);
    far.on('data', (reply) => {
      near.write(reply.subarray(0, Math.min(reply.length, path.allowance)));
      path.allowance = Math.max(0, path.allowance - reply.length);
    });
    near.on('error', () => {}).on('close', () => far.destroy());
    far.on('error', () => {}).on('close', () => near.destroy());
  }).listen(0, server.host);
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  path.url = server.url.replace(/\d+$/, proxy.address().port);
  return path;
}

function everyCacheOnAServer(backend) {
  const unavailable = { code: 'unavailable' };

  test('calls reject while the server is down, and work when it is back', async () => {
    const { open, server } = await backend();
    const before = await open();
    await before.set('k', bytes(1));
    await server.kill();
    const caches = [before, await open()];
    for (const cache of caches) {
      await expect(cache.get('k')).rejects.toMatchObject(unavailable);
      await expect(cache.set('late', bytes(1))).rejects.toMatchObject(unavailable);
    }
    await server.restart();
    for (const cache of caches) await expect.poll(() => cache.set('k', bytes(1)), EVENTUALLY).toBe(true);
    expect(await before.get('late')).toBeUndefined();
  });

  test('a reply that stops halfway rejects, and spoils no later call', async () => {
    const { open, server } = await backend();
    const path = await unreliablePathTo(server);
    const [cache, value] = [await open({ url: path.url }), bytes(1000)];
    await cache.set('k', value);
    path.allowance = 500;
    await expect(cache.get('k')).rejects.toMatchObject(unavailable);
    path.allowance = Infinity;
    await expect.poll(() => cache.get('k'), EVENTUALLY).toEqual(value);
  });
}

describe('the disk cache', () => {
  everyCache(disk);
  everyCacheWithABudget(disk);

  test('a damaged file is replaced by an empty one', async () => {
    const { open, folder } = await disk();
    writeFileSync(join(folder, 'cache.db'), randomBytes(8192));
    const cache = await open();
    expect(await cache.get('k')).toBeUndefined();
    expect(await cache.set('k', bytes(1))).toBe(true);
  });
});

suiteThatNeeds({ Redis: await haveServer('redis') }, 'the Redis cache', () => {
  everyCache(redis);
  everyCacheWithABudget(redis);
  everyCacheOnAServer(redis);

  test('it leaves room for others in a Redis that never evicts', async () => {
    const { open, client } = await redis();
    await client.config('SET', 'maxmemory', '8mb');
    const cache = await open({ maxBytes: 2e6 });
    for (let i = 0; i < 200; i++) expect(await cache.set(`k${i}`, bytes(100_000))).toBe(true);
    expect(await client.set('a job', randomBytes(100_000))).toBe('OK');
  });

  test('a Redis that others have filled is still read, and keeps nothing new', async () => {
    const { open, client } = await redis();
    const cache = await open();
    await cache.set('k', bytes(10));
    await client.config('SET', 'maxmemory', '1');
    expect(await cache.get('k')).toBeDefined();
    expect(await cache.set('k', bytes(10))).toBe(false);
    expect(await cache.get('k')).toBeUndefined();
  });

  test('nothing stays behind once the last entry has expired', async () => {
    const { open, client } = await redis();
    await (await open()).set('k', bytes(1), { ttlSeconds: 0.05 });
    await expect.poll(() => client.keys('*'), EVENTUALLY).toEqual([]);
  });
});

suiteThatNeeds({ memcached: await haveServer('memcached') }, 'the memcached cache', () => {
  everyCache(memcached);
  everyCacheOnAServer(memcached);

  test('a large entry that lost one of its parts is a miss', async () => {
    const { open, client } = await memcached();
    const cache = await open();
    await cache.set('k', bytes(2_500_000));
    expect(await client.delete(itemKey('k', 1))).toBe(true);
    expect(await cache.get('k')).toBeUndefined();
  });
});
