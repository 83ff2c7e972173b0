import { LOCAL_ADMIN } from '@hermes/gateway';
import { StatsService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { runSkill } from '@hermes/scripted-model';
import { scratchFolder } from '@hermes/testing';
import { expect, test } from 'vitest';
import { openDoor } from './door.js';
import { nodeSkill, scripted, startAgent } from './harness.js';
import { packedSkill, shippedQueries, unexported } from './monitoring.js';

const ADMIN = { caller: LOCAL_ADMIN };
const scrape = async ({ url }) => (await fetch(`${url}/metrics`)).text();
const valueOf = (text, series) =>
  Number(
    text
      .split('\n')
      .find((line) => line.startsWith(`hermes_${series} `))
      ?.split(' ')
      .at(-1),
  );

async function runPrivateSkill(door) {
  await door.store.publishSkills({ packages: [packedSkill('merger-plan')] }, ADMIN);
  await door.run('merger-plan');
}

test('every name in the dashboard and the alert rules is exported, and the figures are those of what ran', async () => {
  const { env } = await scripted(({ messages }) =>
    messages.at(-1).role === 'tool' ? 'It is 42.' : runSkill('calculator', { expression: '6*7' }),
  );
  const door = await openDoor({ env });
  await door.as()('/v1/skills');
  const { usage } = await door.ask('please work out the product of six and seven');
  await door.run('calculator', { expression: '1+1' });
  await expect(door.run('calculator', { expression: '1+' })).rejects.toThrow();
  await runPrivateSkill(door);

  await expect
    .poll(async () => valueOf(await scrape(door), 'saved_tokens_total{in="turns"}'), { timeout: 20_000 })
    .toBeGreaterThan(0);
  const text = await scrape(door);
  expect(shippedQueries().length).toBeGreaterThan(20);
  expect(shippedQueries().flatMap((query) => unexported(query, text))).toEqual([]);
  expect(unexported('sum by (x) (rate(hermes_turns_total{ending="no"}[1m])) / hermes_no', text)).toHaveLength(
    3,
  );

  expect(valueOf(text, 'turns_total{ending="answered"}')).toBe(1);
  expect(valueOf(text, 'model_tokens_total{kind="prompt"}')).toBe(usage.promptTokens);
  expect(valueOf(text, 'memory_recalls_total{outcome="none"}')).toBe(1);
  expect(valueOf(text, 'calls_by_skill_total{skill="calculator",outcome="ok"}')).toBe(2);
  expect(valueOf(text, 'calls_by_skill_total{skill="calculator",outcome="failed"}')).toBe(1);
  expect(valueOf(text, 'calls_by_skill_total{skill="(private)",outcome="ok"}')).toBe(1);
  expect(valueOf(text, 'index_lag_seconds_count')).toBeGreaterThan(0);
  expect(text).not.toContain('merger');

  const stats = createClient(StatsService, door.transport);
  const { executors, tiers, residents, cache, recorded } = await stats.getStats({}, ADMIN);
  expect([executors, tiers.memoryCalls + tiers.cacheCalls + tiers.storeCalls, cache.entries]).toEqual([
    1, 4, 1,
  ]);
  expect(residents).toContainEqual(expect.objectContaining({ id: 'default/merger-plan', sandboxes: 1 }));
  expect(recorded).toMatchObject({
    turns: 1,
    memoryCalls: tiers.memoryCalls,
    promptTokens: usage.promptTokens,
  });
  expect(recorded.savedTokens).toBe(valueOf(text, 'saved_tokens_total{in="turns"}'));
  expect(recorded.skills[0]).toMatchObject({ id: 'calculator', calls: 3, failures: 1 });
  const { memory, threshold, notes } = await stats.getAdvice({}, ADMIN);
  expect([memory, threshold]).toEqual([undefined, undefined]);
  expect(notes).toEqual([
    expect.stringMatching(/Too little use.* hold 4\./),
    expect.stringMatching(/Too little use.* hold 1\./),
  ]);
});

test('an operator may have private skills named', async () => {
  const door = await openDoor({ env: { HERMES_METRICS_NAME_PRIVATE_SKILLS: 'true' } });
  await runPrivateSkill(door);
  expect(await scrape(door)).toContain('{skill="default/merger-plan",outcome="ok"} 1');
});

test("the catalog's size leaves out the file tools that stay beside one's own skills", async () => {
  const { transport } = await startAgent({ skills: [scratchFolder(nodeSkill('mine', '() => 1'))] });
  expect((await createClient(StatsService, transport).getStats({}, { caller: LOCAL_ADMIN })).skills).toBe(1);
});
