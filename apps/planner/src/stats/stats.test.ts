import { configSchema } from '@hermes/config';
import { expect, test } from 'vitest';
import { adviseOnMemory, callsIn } from './memory-advice.js';
import { SkillLabels } from './skill-labels.js';
import { adviseOnThreshold } from './threshold-advice.js';

const MB = 2 ** 20;
const layer = configSchema.parse({}).skill_runtime.memory_layer;
const callOf = (id, owner = 'a') => ({
  ...{ id, version: id, owner },
  parsed: { bytes: 5000, loadMs: 1 },
  sandbox: { bytes: 15 * MB, loadMs: 50 },
});
const times = (length, make) => Array.from({ length }, (_, i) => make(i));

test('100,000 skills make a bounded number of series, and an idle one gives way', () => {
  const series = new Set();
  const labels = new SkillLabels({
    add: (_, { skill }) => series.add(skill),
    remove: (_, { skill }) => series.delete(skill),
  });
  for (let i = 0; i < 100_000; i++) labels.count(`s${i}`, 'ok', 0);
  labels.count('s0', 'ok', 3000_000);
  labels.count('late', 'ok', 3700_000);
  expect(series.size).toBe(201);
  expect(['s0', 's1', 'late', '(other)'].map((id) => series.has(id))).toEqual([true, false, true, true]);
});

test('the budget holds the skills that come back, and not those used once', async () => {
  const calls = times(1000, (i) => callOf(i % 10 === 9 ? `once-${i}` : `hot-${i % 4}`));
  const advice = await adviseOnMemory(calls, { ...layer, max_size_mb: 32 }, { executors: 1 });
  expect(advice.maxSizeMb).toBe(96);
  expect(advice.warmupSkills.toSorted()).toEqual(['hot-0', 'hot-1', 'hot-2']);
  expect(advice.hitRate).toBeCloseTo(0.9, 2);
  expect(advice.presentHitRate).toBeLessThan(0.6);
});

test('owners need sandboxes of their own, and executors share the load', async () => {
  const budgetFor = async (calls, executors) => (await adviseOnMemory(calls, layer, { executors })).maxSizeMb;
  expect(
    await budgetFor(
      times(400, (i) => callOf('one', `team-${i % 8}`)),
      1,
    ),
  ).toBe(128);
  const spread = times(640, (i) => callOf(`skill-${i % 32}`));
  expect(await budgetFor(spread, 4)).toBeLessThan((await budgetFor(spread, 1)) / 2);
});

test('the threshold comes down to the skills that were used, and goes up past those that were not', () => {
  const turns = times(100, () => ({ best: [0.52, 0.3], used: [0.52] }));
  expect(adviseOnThreshold(turns, 0.6)).toMatchObject({
    present: { hitRate: 0 },
    advised: { threshold: 0.5, hitRate: 1 },
  });
  expect(adviseOnThreshold(turns, 0.2).advised).toMatchObject({ threshold: 0.5, skillsPerTurn: 1 });
  expect(adviseOnThreshold(turns, 0.4).advised.threshold).toBe(0.4);
  expect(adviseOnThreshold(turns.slice(0, 49), 0.6)).toBeUndefined();
});

test('a sandbox is taken to have the size that it grows to, though its last call found it fresh', () => {
  const segments = [40, 40, 40, 8].map((mb, i) => ({
    stages: [
      { id: 'call', name: 'skill', attributes: { skill: 'pdf', version: 'v1' } },
      {
        ...{ name: 'execute', parentId: 'call' },
        attributes: { parsed_bytes: '1', parsed_ms: '1', sandbox_bytes: `${mb * MB}`, sandbox_ms: `${i}` },
      },
    ],
  }));
  expect(callsIn(segments).map(({ sandbox }) => sandbox)).toEqual(
    times(4, (loadMs) => ({ bytes: 40 * MB, loadMs })),
  );
});
