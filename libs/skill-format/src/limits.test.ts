import { symlinkSync } from 'node:fs';
import { join, posix, win32 } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  compileTrigger,
  isSafePath,
  matchTriggers,
  packSkill,
  parseSkill,
  readSkillFolder,
  SkillError,
} from './index.js';

const parse = (files) =>
  parseSkill(
    packSkill(
      'a',
      Object.entries(files).map(([path, content]) => ({ path, content: Buffer.from(content) })),
    ),
  );
const yaml = (text, more = {}) => parse({ 'skill.yaml': `name: a\ndescription: b\n${text}`, ...more });
const many = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const files = (count) => Object.fromEntries(many(count, (i) => [`f${i}`, '']));
const aliases = (count) => `x: &x 1\ny: [${many(count, () => '*x').join(', ')}]`;

test.each([
  ['files', () => yaml('', files(10_000)), /at most 10000 files/],
  ['folder depth', () => yaml('', { [`${'d/'.repeat(33)}f`]: '' }), /at most 32 deep/],
  ['instructions', () => parse({ 'SKILL.md': 'x'.repeat(5 << 20) }), /at most 4 MiB/],
  ['YAML', () => yaml(`x: ${'y'.repeat(300_000)}`), /at most 256 KiB/],
  ['nesting', () => yaml(`x: ${nested(65)}`), /at most 64 levels/],
  ['nesting that would overflow the stack', () => yaml(`x: ${nested(50_000)}`), /at most 64 levels/],
  [
    'nesting in a catalog',
    () => parse({ 'skill.json': `{"name":"a","tags":${nested(50_000)}}` }),
    /at most 64 levels/,
  ],
  ['aliases', () => yaml(aliases(101)), /aliases make at most 100/],
  [
    'aliases of aliases',
    () => yaml(`l0: &l0 x\n${many(12, (i) => `l${i + 1}: &l${i + 1} [*l${i}, *l${i}]`).join('\n')}`),
    /aliases make at most 100/,
  ],
  [
    'schema',
    () => yaml(`parameters: {type: object, description: ${'y'.repeat(140_000)}}`),
    /at most 128 KiB/,
  ],
  ['triggers', () => yaml(`triggers: [${many(65, (i) => `t${i}`)}]`), /at most 64 triggers/],
  ['hosts', () => yaml(`hosts: [${many(501, (i) => `h${i}.test`)}]`), /at most 500/],
])('past the limit on %s, the refusal names it', (_name, load, message) => {
  expect(load).toThrow(message);
});

test('a large skill within the limits loads cleanly', () => {
  const skill = yaml(`${aliases(100)}\nz: ${nested(64)}`, { ...files(2000), big: Buffer.alloc(17 << 20) });
  expect(skill.warnings).toEqual([]);
  expect(skill.files).toHaveLength(2001);
});

test('links that multiply a few folders are refused', () => {
  const folder = scratchFolder({
    'SKILL.md': 'Text.',
    ...Object.fromEntries(many(16, (i) => [`d${i}/.git/x`, ''])),
  });
  for (let i = 0; i < 15; i++)
    for (const name of 'ab') symlinkSync(`../d${i + 1}`, join(folder, `d${i}`, name));
  expect(() => readSkillFolder(folder)).toThrow(/at most 10000/);
});

test('a trigger that backtracks without end is switched off, and the others still match', () => {
  const triggers = ['(a+)+b', 'a+c'].map((source) => ({ source, pattern: compileTrigger(source) }));
  const slow = [];
  for (let round = 0; round < 2; round++) {
    const matches = matchTriggers(`${'a'.repeat(60)}c`, triggers, ({ source }, why) =>
      slow.push([source, why]),
    );
    expect(matches.map(({ source }) => source)).toEqual(['a+c']);
  }
  expect(slow).toEqual([['(a+)+b', expect.stringContaining('100 ms')]]);
});

const SEEDED = { seed: 7, numRuns: 400 };
const key = fc.constantFrom(
  ...[
    'name',
    'description',
    'run',
    'parameters',
    'triggers',
    'effect',
    'hosts',
    'secrets',
    'packages',
    'metadata',
  ],
  ...[
    'requires',
    'install',
    'dependencies',
    'workspace',
    'timeout_ms',
    'node',
    'command',
    'http',
    'agent',
    'mcp',
  ],
  ...['pip', 'npm', 'env', '__proto__', 'toString', 'constructor'],
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.jsonValue({ maxDepth: 0 }),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(key, tie('value'), { maxKeys: 3 }),
  ),
}));
const noise = fc.array(
  fc.oneof(
    key,
    fc.string({ unit: 'binary', maxLength: 3 }),
    fc.constantFrom(...'\n\n[]{},"\'#|>?!', ': ', '- ', '  ', '&a ', '*a', '<<: ', '---\n'),
  ),
  { size: 'medium' },
);
const manifest = fc.oneof(
  fc.dictionary(key, value).map((all) => JSON.stringify({ name: 'a', ...all })),
  noise.map((parts) => parts.join('')),
);

test('any manifest loads as a sound skill, or is refused with a place', () => {
  const sound = (text, file) => {
    let skill;
    try {
      skill = parse({ [file]: file === 'SKILL.md' ? `---\n${text}\n---\nBody.` : text });
    } catch (error) {
      if (!(error instanceof SkillError)) throw error;
      expect(error.warning).toMatchObject({ file, line: expect.any(Number) });
      return;
    }
    expect(skill.id).not.toBe('');
    expect(skill.run.case).not.toBe('mcp');
    expect(() => [
      skill.triggers.map(compileTrigger),
      JSON.parse(skill.parametersJson || '{}'),
    ]).not.toThrow();
    for (const spec of [...(skill.packages?.pip ?? []), ...(skill.packages?.npm ?? [])])
      expect(spec).not.toMatch(/^[-./]|[:\n]/);
  };
  fc.assert(fc.property(manifest, fc.constantFrom('skill.yaml', 'skill.json', 'SKILL.md'), sound), {
    ...SEEDED,
    numRuns: 1000,
  });
});

test('any bytes load or are refused, and never crash the parser', () => {
  const survives = (bytes) => {
    try {
      return parse({ 'SKILL.md': bytes }).name !== '';
    } catch (error) {
      return error instanceof SkillError;
    }
  };
  fc.assert(fc.property(fc.uint8Array({ size: 'medium' }), survives), SEEDED);
});

test('any quoted description comes back as it was written', () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 }).filter((given) => given.trim() === given);
  const same = (given) =>
    parse({ 'skill.yaml': `name: a\ndescription: ${JSON.stringify(given)}` }).description === given;
  fc.assert(fc.property(text, same), SEEDED);
});

test('a path that counts as safe stays inside the folder on every platform', () => {
  const path = fc
    .array(fc.constantFrom('a', '..', '.', '/', '\\', 'C:', ' '), { maxLength: 6 })
    .map((parts) => parts.join(''));
  const inside = (given) =>
    posix.resolve('/s', given).startsWith('/s/') && win32.resolve('D:\\s', given).startsWith('D:\\s\\');
  fc.assert(fc.property(path.filter(isSafePath), inside), SEEDED);
});
