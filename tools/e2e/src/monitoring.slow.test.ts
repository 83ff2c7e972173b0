// Traces, metrics and figures, with every app in a process of its own.
import { startCluster } from '@hermes/cluster';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { PlannerService, StatsService, StoreService } from '@hermes/proto';
import { createClient, httpTransport } from '@hermes/rpc';
import { runSkill } from '@hermes/scripted-model';
import { haveServer } from '@hermes/services';
import { newTraceId } from '@hermes/telemetry';
import { suiteThatNeeds } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { SANDBOX, scripted } from './harness.js';
import { packedSkill, shippedQueries, unexported } from './monitoring.js';

const KEY = 'an-admin-key-for-the-test';
const POLL = { timeout: 60_000, interval: 200 };
const servers = { ...SANDBOX };
for (const name of ['redis', 'minio', 'postgres']) servers[name] = await haveServer(name);

suiteThatNeeds(servers, 'as four apps', () => {
  test('one trace crosses gRPC and the queue, every replica can show it, and the executors are summed', async () => {
    const model = await scripted(({ messages }) =>
      messages.at(-1).role === 'tool' ? 'Done.' : runSkill('default/ping', {}),
    );
    const cluster = await startCluster({
      replicas: { planner: 2, 'skill-executor': 2 },
      env: { ...model.env, HERMES_ADMIN_KEY: KEY, HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword' },
    });
    onTestFinished(() => cluster.stop());
    const [store, planner, stats] = [StoreService, PlannerService, StatsService].map((service) =>
      createClient(service, httpTransport(cluster.url, KEY)),
    );
    const fresh = () => ({ caller: { ...LOCAL_ADMIN, traceId: newTraceId() } });
    async function ask(sessionId, call) {
      for await (const { event } of planner.runTurn({ sessionId, text: 'please try it' }, call))
        if (event.case === 'callFinished') expect(event.value.failure).toBeUndefined();
    }
    async function linksIn({ caller: { traceId } }) {
      const { stages } = await stats.getTrace({ traceId }, fresh());
      return stages.map(
        ({ name, parentId }) => `${stages.find(({ id }) => id === parentId)?.name} > ${name}`,
      );
    }

    const publishing = fresh();
    await store.publishSkills({ packages: [packedSkill('ping')] }, publishing);
    await expect.poll(() => linksIn(publishing), POLL).toContain('request > index');
    const pings = () => Array.from({ length: 8 }, () => planner.runSkill({ skillId: 'ping' }, fresh()));
    await expect.poll(() => Promise.all(pings()), POLL).toHaveLength(8);

    const turn = fresh();
    await ask('a', turn);
    await expect
      .poll(() => linksIn(turn), POLL)
      .toEqual(expect.arrayContaining(['request > turn', 'skill > execute']));
    await cluster.apps.planner[0].kill();
    await expect.poll(() => linksIn(turn), POLL).toContain('turn > model');

    const scrape = async (replicas) =>
      (await Promise.all(replicas.map(async ({ url }) => (await fetch(`${url}/metrics`)).text()))).join('\n');
    const { executors, tiers, residents, cache } = await stats.getStats({}, fresh());
    const counted = (await scrape(cluster.apps['skill-executor'])).match(
      /(?<=^hermes_skill_calls_total\S+ )\d+/gm,
    );
    expect([executors, tiers.budgetBytes]).toEqual([2, 2 * 512 * 2 ** 20]);
    expect(tiers.memoryCalls + tiers.cacheCalls + tiers.storeCalls).toBe(
      counted.reduce((sum, n) => sum + Number(n), 0),
    );
    expect(residents.map(({ id }) => id)).toContain('default/ping');
    expect(cache.entries).toBeGreaterThan(0);

    await ask('b', fresh());
    await expect(
      planner.runSkill({ skillId: 'calculator', argumentsJson: '{"expression":"1+"}' }, fresh()),
    ).rejects.toThrow();
    const exported = await scrape(
      Object.values(cluster.apps)
        .flat()
        .filter((replica) => replica !== cluster.apps.planner[0]),
    );
    expect(shippedQueries().flatMap((query) => unexported(query, exported))).toEqual([]);
  }, 400_000);
});
