import { devNull } from 'node:os';
import { create } from '@bufbuild/protobuf';
import { loadConfig } from '@hermes/config';
import { openPlatform } from '@hermes/platform';
import { CallerSchema } from '@hermes/proto';
import { haveServer, startRedis } from '@hermes/services';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { quotasOf } from './index.js';

type Quotas = ReturnType<typeof quotasOf>;

function open(more: Record<string, string> = {}): Quotas {
  const env = {
    HERMES_SECURITY_LIMITS_KEY_REQUESTS_PER_MINUTE: '3',
    HERMES_SECURITY_LIMITS_TEAM_REQUESTS_PER_MINUTE: '5',
    HERMES_SECURITY_LIMITS_TEAMS: '{"free":{"requests_per_minute":0,"tokens_per_day":100}}',
    ...more,
  };
  const dataDir = scratchFolder();
  const config = loadConfig({ file: devNull, dataDir, env });
  const platform = openPlatform(
    { config, dataDir, env, skills: [], stays: true, logger: silentLogger },
    async function* () {},
  );
  onTestFinished(() => platform.close());
  return quotasOf(platform);
}

const key = (team: string, keyId: string, more = {}) => create(CallerSchema, { team, keyId, ...more });

/** How many of ten requests, spread over the replicas, are let in. */
async function letIn(replicas: Quotas[], caller: ReturnType<typeof key>): Promise<number> {
  const requests = Array.from({ length: 10 }, (_, n) => replicas[n % replicas.length]!.takeRequest(caller));
  return (await Promise.allSettled(requests)).filter(({ status }) => status === 'fulfilled').length;
}

function contract(replicas: () => Quotas[]): void {
  test("a key is held to its limit, without using up its team's", async () => {
    const all = replicas();
    expect(await letIn(all, key('a', 'a1'))).toBe(3);
    expect(await letIn(all, key('a', 'a2'))).toBe(2);
    expect(await letIn(all, key('free', 'f1', { requestsPerMinute: 7 }))).toBe(7);
    expect(await letIn(all, key('a', ''))).toBe(10);
  });

  test("tokens that one key spends count against its team's quota", async () => {
    const all = replicas();
    const [first, last] = [all[0]!, all.at(-1)!];
    first.spendTokens(key('free', 'f2'), 99);
    await first.checkTokens(key('free', 'f3'));
    first.spendTokens(key('free', 'f2'), 1);
    await first.checkTokens(key('free', 'f2')).catch(() => {});
    const refusal = await last.checkTokens(key('free', 'f3')).catch((error) => error);
    expect(refusal).toMatchObject({
      code: 'rate_limited',
      message: expect.stringContaining('100 model tokens'),
    });
    expect(refusal.retryAfterSeconds).toBeGreaterThan(86_000);
  });
}

describe('limits in one process', () => {
  contract(() => [open()]);

  test('a new window lets requests in again', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const quotas = open();
    await letIn([quotas], key('a', 'a1'));
    vi.advanceTimersByTime(60_000);
    expect(await letIn([quotas], key('a', 'a1'))).toBe(3);
  });
});

suiteThatNeeds({ Redis: haveServer('redis') }, 'limits shared through Redis', () => {
  let server: Awaited<ReturnType<typeof startRedis>>;
  beforeAll(async () => void (server = await startRedis()));
  afterAll(() => server.stop());
  const replica = () => open({ HERMES_REDIS_URL: server.url });
  contract(() => [replica(), replica()]);

  test('while Redis is away, a process goes on from the last count that it saw', async () => {
    const quotas = replica();
    await replica().takeRequest(key('b', 'b1'));
    await quotas.takeRequest(key('b', 'b1'));
    await server.kill();
    expect(await letIn([quotas], key('b', 'b1'))).toBe(1);
  });
});
