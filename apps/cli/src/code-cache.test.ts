import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { expect, test } from 'vitest';
import { requireCached } from './code-cache.js';

function setUp() {
  const root = scratchFolder({ 'a.js': 'exports.n = () => 1;' });
  const folder = join(root, 'code');
  const run = (name = 'ask') => {
    const { exports, cached, save } = requireCached(join(root, 'a.js'), folder, name);
    const n = exports.n();
    save();
    return { n, cached };
  };
  expect(run()).toEqual({ n: 1, cached: false });
  return { root, folder, run, kept: join(folder, readdirSync(folder)[0]) };
}

test('a second run uses the cache, unless the source has changed, even at the same length', () => {
  const { root, run } = setUp();
  expect(run()).toEqual({ n: 1, cached: true });
  writeFileSync(join(root, 'a.js'), 'exports.n = () => 2;');
  expect(run()).toEqual({ n: 2, cached: false });
});

test.each([
  ['is empty', (file) => writeFileSync(file, '')],
  ['is damaged', (file) => writeFileSync(file, readFileSync(file).fill(7, 60, 70))],
  ['others can write to', (file) => chmodSync(file, 0o666)],
])('a cache that %s is replaced, not run', (_name, spoil) => {
  const { run, kept } = setUp();
  spoil(kept);
  expect([run().cached, run().cached]).toEqual([false, true]);
});

test('old caches are removed', () => {
  const { run, folder } = setUp();
  for (let i = 0; i < 30; i++) run(`command${i}`);
  expect(readdirSync(folder)).toHaveLength(24);
});

test('a folder that cannot be made is no failure', () => {
  const { root } = setUp();
  expect(requireCached(join(root, 'a.js'), join(root, 'a.js/code'), 'ask').save).not.toThrow();
});
