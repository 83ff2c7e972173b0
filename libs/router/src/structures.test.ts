import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Best } from './best.js';
import { Lists } from './lists.js';
import { SignIndex } from './sign-index.js';
import { TermIds } from './term-ids.js';

it('keeps lists apart and in order while they grow, shrink and pass their blocks on', () => {
  const lists = new Lists();
  const plain = Array.from({ length: 40 }, () => new Set<number>());
  for (let step = 0; step < 30_000; step++) {
    const list = (step * step + (step >> 3)) % 40;
    const value = 2 ** 31 - 200 + ((step * 7919) % 401);
    const growing = step % 10_000 < 4000;
    const [held] = plain[list]!;
    if (growing && !plain[list]!.has(value)) lists.insert(list, value);
    if (growing) plain[list]!.add(value);
    else if (held !== undefined && plain[list]!.delete(held)) lists.remove(list, held);
    if (step % 500 > 0) continue;
    plain.forEach((values, list) => {
      const start = lists.start(list);
      const found =
        lists.length(list) > 0 ? [...lists.page(list).subarray(start, start + lists.length(list))] : [];
      expect(found).toEqual([...values].sort((a, b) => a - b));
    });
  }
});

it('finds every term that has an id, and no other, while terms come and go', () => {
  const ids = new TermIds();
  const plain = new Map<number, number>();
  const terms = Array.from({ length: 701 }, (_, n) => Math.imul(n ** 3, 0x85ebca6b));
  for (let step = 0; step < 20_000; step++) {
    const term = terms[(step * step + (step >> 2)) % terms.length]!;
    if (!plain.has(term)) plain.set(term, ids.add(term));
    else if (step % 3 === 0) {
      ids.delete(plain.get(term)!);
      plain.delete(term);
    }
    if (step % 500 === 0)
      expect(terms.map((one) => ids.get(one))).toEqual(terms.map((one) => plain.get(one)));
  }
  expect([...plain.values()].map((id) => ids.termAt(id))).toEqual([...plain.keys()]);
  expect(Math.max(...plain.values())).toBeLessThanOrEqual(terms.length);
});

it('keeps the best scores above 0, and settles ties by lot', () => {
  fc.assert(
    fc.property(
      fc.array(fc.nat(9), { maxLength: 60, size: 'max' }),
      fc.integer({ min: 1, max: 20 }),
      (scores, count) => {
        const lots = scores.map((_, slot) => (slot * 37) % 61);
        const best = new Best(count, lots);
        scores.forEach((score, slot) => best.offer(slot, score));
        const sorted = [...scores.keys()]
          .filter((slot) => scores[slot]! > 0)
          .sort((a, b) => scores[b]! - scores[a]! || lots[b]! - lots[a]!);
        expect(best.drain()).toEqual(sorted.slice(0, count));
      },
    ),
  );
});

it.each([22, 384])(
  'finds the visible vectors that share most signs with a request, in %i dimensions',
  (size) => {
    const vectors = Array.from({ length: 700 }, (_, n) =>
      Float32Array.from({ length: size }, (_, at) => Math.sin((n + 1) * (at + 1) ** 2)),
    );
    const index = new SignIndex(size);
    for (const slot of vectors.keys()) index.set(slot, vectors[0]!);
    vectors.forEach((vector, slot) => index.set(slot, vector));
    index.delete(10);
    const query = vectors[10]!;
    const strongest = [...query.keys()]
      .sort((a, b) => Math.abs(query[b]!) - Math.abs(query[a]!))
      .slice(0, size / 2);
    const shared = (slot: number) =>
      strongest.filter((at) => query[at]! > 0 === vectors[slot]![at]! > 0).length;

    const visible = [...vectors.keys()].filter((slot) => slot % 5 === 0 && slot !== 10);
    const found = index.near(query, 12, (slot) => slot % 5 === 0);
    const least = Math.min(...found.map(shared));
    expect(found).toEqual(visible.filter((slot) => shared(slot) >= least));
    expect(found.length).toBeGreaterThanOrEqual(12);
    expect(found.length).toBeLessThan(visible.length / 2);
  },
);
