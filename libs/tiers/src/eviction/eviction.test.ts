import { describe, expect, test } from 'vitest';
import { createEvictionPolicy } from './index.js';
import { HISTORY_KEYS } from './policy.js';

const COST = { bytes: 1000, loadMs: 50 };
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i)).flat();

function after(name, keys) {
  const policy = createEvictionPolicy(name);
  for (const key of keys) policy.used(key, COST);
  return (key, cost = {}) => policy.worth(key, { ...COST, ...cost });
}

/** With room for `room` keys of equal cost. */
function hitRate(name, keys, room) {
  const policy = createEvictionPolicy(name);
  const held = new Set();
  const hits = keys.filter((key) => {
    policy.used(key, COST);
    if (held.has(key)) return true;
    if (held.size === room) {
      held.delete([...held].reduce((a, b) => (policy.worth(b, COST) < policy.worth(a, COST) ? b : a)));
    }
    return !held.add(key);
  });
  return hits.length / keys.length;
}

describe.each(['lru', 'lru_with_weight'])('%s', (name) => {
  test('of two keys used once, the later is worth more, and both more than one never used', () => {
    const worth = after(name, ['early', 'a', 'b', 'c', 'late']);
    expect(worth('late')).toBeGreaterThan(worth('early'));
    expect(worth('early')).toBeGreaterThan(worth('never'));
  });

  test('the history is bounded, and asking for a worth keeps nothing in it', () => {
    const policy = createEvictionPolicy(name);
    policy.used('first', COST);
    for (let i = 0; i < HISTORY_KEYS; i++) {
      policy.worth('first', COST);
      policy.used(`k${i}`, COST);
    }
    expect(policy.worth('first', COST)).toBe(policy.worth('never', COST));
  });
});

describe('lru_with_weight', () => {
  test.each(['used', 'never'])('the worth of a key %s is in proportion to load time over size', (key) => {
    const worth = after('lru_with_weight', ['used']);
    expect(worth(key, { loadMs: 150 }) / worth(key)).toBeCloseTo(3);
    expect(worth(key, { bytes: 4000 }) / worth(key)).toBeCloseTo(0.25);
    expect(worth(key, { bytes: 0, loadMs: 0 })).toSatisfy((value) => value > 0 && value < Infinity);
  });

  test('a worth stays a positive number through any wait', () => {
    const worth = after('lru_with_weight', ['old', ...times(200_000, () => 'hot')]);
    expect(worth('old')).toBeGreaterThan(0);
    expect(worth('hot')).toSatisfy((value) => value > worth('old') && value < Infinity);
  });

  test('a sweep of new keys does not push out those in steady use', () => {
    const keys = times(20, (round) => [
      ...times(20, (i) => `hot${i % 5}`),
      ...times(30, (i) => `${round}.${i}`),
    ]);
    expect(hitRate('lru', keys, 10)).toBe(0.3);
    expect(hitRate('lru_with_weight', keys, 10)).toBeGreaterThan(0.38);
  });

  test('it keeps a part of a loop that is too long to hold', () => {
    const keys = times(4000, (i) => `k${i % 40}`);
    expect(hitRate('lru', keys, 20)).toBe(0);
    expect(hitRate('lru_with_weight', keys, 20)).toBeGreaterThan(0.4);
  });

  test('keys that were once popular give way to those that are now', () => {
    const keys = times(10, (phase) => times(500, (i) => `${phase}.${i % 10}`));
    expect(hitRate('lru_with_weight', keys, 12)).toBeGreaterThan(0.95);
  });
});
