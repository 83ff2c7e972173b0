import { randomUUID } from 'node:crypto';
import { connectRedis } from '@hermes/platform';
import { haveServer, startRedis } from '@hermes/services';
import { suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { localLedger } from './ledger.js';
import { Limiter } from './limiter.js';
import { redisLedger } from './redis-ledger.js';

const NONE = { concurrent: Infinity, perMinute: Infinity };

function take(limiter, { background = false, patienceMs = 30_000, endpoints = ['a'], signal } = {}) {
  return limiter.acquire(
    { endpoints, background },
    { patienceMs, signal: signal ?? new AbortController().signal },
  );
}

/** `two` gives two limiters that should share the limits. */
function contract(two) {
  test('no more calls run at once than allowed, and all get their turn', async () => {
    const limiters = two({ ...NONE, concurrent: 3 });
    let [running, most] = [0, 0];
    const calls = Array.from({ length: 16 }, async (_, n) => {
      const slot = await take(limiters[n % 2]);
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, 5));
      running--;
      slot.release();
    });
    await Promise.all(calls);
    expect(most).toBeLessThanOrEqual(3);
  });

  test('an interactive call goes before a background one that came first', async () => {
    const [here, there] = two({ ...NONE, concurrent: 1 });
    const held = await take(here);
    const order = [];
    const run = (limiter, background) =>
      take(limiter, { background }).then((slot) => (order.push(background), slot.release()));
    const asked = vi.spyOn(there.ledger, 'take');
    const calls = [run(here, true), run(there, false)];
    await vi.waitFor(
      () => expect(asked.mock.calls.filter(([t]) => !t.background).length).toBeGreaterThan(2),
      10_000,
    );
    held.release();
    await Promise.all(calls);
    expect(order).toEqual([false, true]);
  });

  test('background calls leave a slot free', async () => {
    const [here, there] = two({ ...NONE, concurrent: 2 });
    const held = await take(here, { background: true });
    await expect(take(here, { background: true, patienceMs: 50 })).rejects.toMatchObject({
      code: 'overloaded',
    });
    (await take(there)).release();
    held.release();
  });

  test('past the rate, a call is told when to come back', async () => {
    const [here, there] = two({ ...NONE, perMinute: 2 });
    for (const limiter of [here, there]) (await take(limiter)).release();
    const error = await take(here).catch((thrown) => thrown);
    expect(error.code).toBe('overloaded');
    expect(error.retryAfterSeconds).toBeGreaterThan(30);
  });

  test('a pause holds for all, and leaves the other endpoint open', async () => {
    const [here, there] = two(NONE);
    await here.ledger.pause('a', 100_000);
    await expect(take(there)).rejects.toMatchObject({ code: 'overloaded' });
    expect((await take(there, { endpoints: ['a', 'b'] })).endpoint).toBe('b');
  });

  test('a call that gave up waiting takes no slot', async () => {
    const [here] = two({ ...NONE, concurrent: 1 });
    const held = await take(here);
    await expect(take(here, { signal: AbortSignal.timeout(30) })).rejects.toThrow(/timeout/);
    held.release();
    (await take(here)).release();
  });
}

describe('in one process', () => contract((limits) => Array(2).fill(new Limiter(localLedger(limits)))));

suiteThatNeeds({ Redis: await haveServer('redis') }, 'in Redis', () => {
  let server;
  beforeAll(async () => void (server = await startRedis()));
  afterAll(() => server.stop());

  function two(limits, leaseMs?) {
    const prefix = randomUUID();
    return [1, 2].map(() => {
      const redis = connectRedis(server.url);
      onTestFinished(async () => (await redis).close());
      return Object.assign(new Limiter(redisLedger(redis, prefix, limits, leaseMs)), { redis });
    });
  }
  contract(two);

  test('the slot of a holder that is gone comes free', async () => {
    const [gone, there] = two({ ...NONE, concurrent: 1 }, 400);
    const held = await take(gone);
    onTestFinished(() => held.release());
    (await gone.redis).close();
    const slot = await take(there);
    expect(slot.endpoint).toBe('a');
    slot.release();
  });

  test('while Redis is away, a process keeps the limit by itself', async () => {
    const [here] = two({ ...NONE, concurrent: 1 });
    await here.redis;
    await server.kill();
    await take(here);
    await expect(take(here, { patienceMs: 50 })).rejects.toMatchObject({ code: 'overloaded' });
  });
});
