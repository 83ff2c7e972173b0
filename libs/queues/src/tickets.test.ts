import { randomUUID } from 'node:crypto';
import { haveServer, startRedis } from '@hermes/services';
import { silentLogger } from '@hermes/telemetry';
import { suiteThatNeeds } from '@hermes/testing';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { openLocalTickets, openRedisTickets, type TicketOptions, type Tickets } from './tickets.js';

const eventually = (check: () => unknown) => vi.waitFor(check, 30_000);

function contract(open: (options: TicketOptions) => Promise<Tickets>): void {
  it('tops up to a number rather than adding it, and handles a few at a time', async () => {
    const waiting: (() => void)[] = [];
    const tickets = await open({ concurrency: 2, handle: () => new Promise((done) => waiting.push(done)) });
    onTestFinished(() => tickets.close());
    await tickets.topUp(5);
    await eventually(() => expect(waiting).toHaveLength(2));
    await tickets.topUp(3);
    for (let i = 0; i < 5; i++) {
      await eventually(() => expect(waiting).toHaveLength(Math.min(5, i + 2)));
      waiting[i]?.();
    }
    await tickets.pause();
    expect(waiting).toHaveLength(5);
  });
}

describe('local tickets', () => contract(async (options) => openLocalTickets(options)));

suiteThatNeeds({ Redis: await haveServer('redis') }, 'tickets in Redis', () => {
  let redis: Awaited<ReturnType<typeof startRedis>>;
  beforeAll(async () => void (redis = await startRedis()));
  afterAll(() => redis?.stop());
  const open = (options: TicketOptions, prefix: string = randomUUID()) =>
    openRedisTickets({ ...options, url: redis.url, prefix, name: 'batch', logger: silentLogger });
  contract(open);

  it('keeps its depth in the list that autoscalers count', async () => {
    const [tickets, client] = [
      await open({ concurrency: 0, handle: vi.fn() }, 'hermes'),
      new Redis(redis.url),
    ];
    onTestFinished(() => tickets.close().finally(() => client.disconnect()));
    for (const count of [3, 7, 2]) await tickets.topUp(count);
    expect(await client.llen('hermes:batch:wait')).toBe(7);
  });

  it('goes on after Redis has lost everything, even if it began without Redis', async () => {
    const handles = [vi.fn(async () => {}), vi.fn(async () => {})] as const;
    const early = await open({ concurrency: 1, handle: handles[0] });
    await redis.kill();
    const late = await open({ concurrency: 1, handle: handles[1] });
    onTestFinished(async () => void (await Promise.all([early.close(), late.close()])));
    await expect(early.topUp(1)).rejects.toThrow();
    await redis.restart();
    for (const tickets of [early, late]) await eventually(() => tickets.topUp(1));
    for (const handle of handles) await eventually(() => expect(handle).toHaveBeenCalled());
  });
});
