import { expect, test } from 'vitest';
import { createEvictionPolicy, MemoryTier } from './index.js';

function setUp() {
  const clock = { now: 0 };
  const tier = new MemoryTier({
    budgetBytes: 200,
    policy: createEvictionPolicy('lru_with_weight'),
    now: () => clock.now,
  });
  const evicted = [];
  const load = (key, { uses = 1, ...fields } = {}) => {
    const resident = {
      key,
      bytes: 100,
      loadMs: 10,
      inUse: false,
      evict: async () => void evicted.push(key),
      ...fields,
    };
    tier.add(resident);
    for (let use = 0; use < uses; use++) tier.used(resident);
    return resident;
  };
  return { tier, load, evicted, clock };
}

test('what is cheapest to load again goes first, until the rest fits', () => {
  const { tier, load, evicted } = setUp();
  load('slow', { loadMs: 900 });
  load('quick');
  load('slower', { loadMs: 1000 });
  tier.trim();
  expect([evicted, tier.bytes]).toEqual([['quick'], 200]);
});

test('a resident in use stays, however far over budget, and goes when it is done', () => {
  const { tier, load, evicted } = setUp();
  const running = load('running', { bytes: 500, inUse: true });
  tier.trim();
  expect(evicted).toEqual([]);
  running.inUse = false;
  tier.trim();
  expect(evicted).toEqual(['running']);
});

test('a guess does not push out what is worth more, a near certainty does, and relevance fades', () => {
  const { tier, load, clock } = setUp();
  load('a', { uses: 5 });
  load('b', { uses: 5 });
  const admits = () => tier.wouldAdmit('new', { bytes: 100, loadMs: 10 });
  tier.expect('session', new Map([['new', 0.001]]));
  expect(admits()).toBe(false);
  tier.expect('session', new Map([['new', 0.95]]));
  expect(admits()).toBe(true);
  clock.now += 600_000;
  expect(admits()).toBe(false);
});

test('a resident is charged its new size, and nothing once it has gone', () => {
  const { tier, load } = setUp();
  const [grown] = [load('grown'), load('other')];
  grown.bytes = 150;
  tier.resized(grown);
  expect(tier.bytes).toBe(250);
  tier.forget(grown);
  tier.forget(grown);
  tier.resized(grown);
  expect(tier.bytes).toBe(100);
});
