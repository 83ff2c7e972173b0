import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatWarning } from '@hermes/skill-format';
import { scratchFolder, writeTree } from '@hermes/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { LocalSkills } from './index.js';

const md = (name, description = 'A skill.') => `---\nname: ${name}\ndescription: ${description}\n---\n`;

function follow(...paths) {
  const local = new LocalSkills({ paths, watch: true });
  onTestFinished(() => local.close());
  const seen = { local, skills: new Map(), problems: [], puts: 0 };
  local.start(({ put, removed, problems }) => {
    for (const id of removed) seen.skills.delete(id);
    for (const skill of put) seen.skills.set(skill.id, skill);
    seen.puts += put.length;
    seen.problems = problems.map(formatWarning);
  });
  return seen;
}
const catalog = (text) => follow(join(scratchFolder({ 'c.json': text }), 'c.json'));

describe('a tree', () => {
  test('gives nested and linked skills, and one bad skill stops no other', () => {
    const root = scratchFolder({
      'a/SKILL.md': md('a'),
      'a/inner/SKILL.md': md('inner'),
      'bad/SKILL.md': '',
    });
    symlinkSync(scratchFolder({ 'SKILL.md': md('linked') }), join(root, 'link'));
    symlinkSync(root, join(root, 'loop'));
    const { skills, problems } = follow(root);
    expect([...skills.keys()].sort()).toEqual(['a', 'inner', 'linked']);
    expect(problems).toEqual([expect.stringContaining(`${join(root, 'bad/SKILL.md')}:1: `)]);
  });

  test("leaves out a link to a file outside the skill's folder, with a warning", () => {
    const root = scratchFolder({ 'a/SKILL.md': md('a'), 'secret.txt': 'x' });
    symlinkSync(join(root, 'secret.txt'), join(root, 'a/notes.txt'));
    expect(follow(root).skills.get('a')).toMatchObject({
      files: [],
      warnings: [{ file: join(root, 'a/notes.txt') }],
    });
  });

  test('keeps both skills of one name, and the second takes the name when the first goes', async () => {
    const root = scratchFolder({ 'x/SKILL.md': md('a', 'First.'), 'y/SKILL.md': md('a', 'Second.') });
    const { local, skills } = follow(root);
    expect([skills.get('a').description, skills.get('a~2').description]).toEqual(['First.', 'Second.']);
    rmSync(join(root, 'x'), { recursive: true });
    await local.refresh();
    expect([...skills.values()]).toMatchObject([{ id: 'a', description: 'Second.', warnings: [] }]);
  });

  test('reads again only what has changed, and refuses the old version of it', async () => {
    const root = scratchFolder({ 'a/SKILL.md': md('a'), 'a/scripts/run.sh': 'one', 'b/SKILL.md': md('b') });
    const seen = follow(root);
    const before = seen.skills.get('a').hash;
    writeTree(root, { 'a/scripts/run.sh': 'two' });
    expect(() => seen.local.getPackage(before)).toThrow(/have changed/);
    await seen.local.refresh();
    expect(seen.skills.get('a').hash).not.toBe(before);
    expect(seen.puts).toBe(3);
  });
});

test('a catalog in a folder is named as not loaded, unless it is given too; data files are not', () => {
  const line = JSON.stringify({ name: 'weather', description: 'Forecast.' });
  const root = scratchFolder({
    'a/SKILL.md': md('a'),
    'a/data/own.jsonl': line,
    'tools.jsonl': line,
    'queries.jsonl': '{"id": 1, "query": "rain?"}',
  });
  expect(follow(root).problems).toEqual([expect.stringMatching(/tools\.jsonl:1: a catalog is not read/)]);
  expect(follow(root, join(root, 'tools.jsonl'))).toMatchObject({ problems: [], puts: 2 });
});

describe('a command that runs once', () => {
  function setUp() {
    const root = scratchFolder({
      'a/SKILL.md': md('a', 'First.'),
      'b/skill.yaml': 'name: a\nrun: { http: "http://localhost" }',
    });
    const cacheFile = join(scratchFolder(), 'parsed.json');
    const run = () => {
      let skills;
      new LocalSkills({ paths: [root], watch: false, cacheFile }).start(({ put }) => (skills = put));
      return skills;
    };
    onTestFinished(() => void vi.useRealTimers());
    return { root, cacheFile, run };
  }

  test('takes unchanged skills from the last one, and reads the changed', () => {
    const { root, cacheFile, run } = setUp();
    vi.setSystemTime(Date.now() + 60_000);
    expect(run()).toEqual(run());
    writeFileSync(cacheFile, readFileSync(cacheFile, 'utf8').replace('First.', 'Kept.'));
    expect(run()[0].description).toBe('Kept.');
    writeTree(root, { 'a/SKILL.md': md('a', 'Second.') });
    expect(run()[0].description).toBe('Second.');
    writeFileSync(cacheFile, '{"cut');
    expect(run()).toHaveLength(2);
  });

  test('keeps nothing of a file that has only just been saved', () => {
    const began = Date.now();
    const { cacheFile, run } = setUp();
    vi.setSystemTime(began);
    run();
    expect(existsSync(cacheFile)).toBe(false);
  });
});

describe('a catalog', () => {
  test('that is large announces only the lines that changed, in the order of their hashes', async () => {
    const lines = Array.from({ length: 5500 }, (_, i) =>
      JSON.stringify({ name: `s${i}`, description: 'One.', body: '东京'.repeat(9) }),
    );
    const file = join(scratchFolder({ 'c.jsonl': lines.join('\r\n') }), 'c.jsonl');
    const seen = follow(file);
    const hashes = [...seen.skills.values()].map(({ hash }) => hash);
    expect(hashes).toEqual(hashes.toSorted());
    expect(new Set([...seen.skills.values()].map(({ body }) => body)).size).toBe(1);
    writeFileSync(file, [lines[1].replace('One', 'Two'), ...lines.slice(2)].join('\n'));
    await expect
      .poll(() => seen.local.refresh().then(() => seen.skills.size), { timeout: 30_000 })
      .toBe(5499);
    expect([seen.puts, seen.skills.get('s1').description]).toEqual([5501, 'Two.']);
    expect(seen.local.lineOf(seen.skills.get('s5400').hash)).toBe(5400);
  });

  const schema = { type: 'object', properties: { city: { type: 'string' } } };
  const tool = { name: 'weather', description: 'Forecast.' };

  test.each([
    ['JSON Lines', `\ufeff${JSON.stringify({ ...tool, parameters: schema })}\r\n\r\n`],
    [
      'OpenAI tools',
      JSON.stringify([{ type: 'function', function: { ...tool, parameters: schema } }], null, 2),
    ],
    ['MCP tools', JSON.stringify([{ ...tool, inputSchema: schema }])],
    ["MCP's whole reply", JSON.stringify({ tools: [{ ...tool, inputSchema: schema }] }, null, 2)],
  ])('is read from %s', (_name, text) => {
    const { skills, problems } = catalog(text);
    expect([...skills.values()]).toMatchObject([
      { id: 'weather', description: 'Forecast.', parametersJson: JSON.stringify(schema) },
    ]);
    expect(problems).toEqual([]);
  });

  test('keeps a given id and body', () => {
    const { skills } = catalog(JSON.stringify({ id: 'Team/a b.c', ...tool, body: 'Steps.' }));
    expect(skills.get('Team/a b.c')).toMatchObject({
      name: 'weather',
      body: 'Steps.',
      run: { case: undefined },
    });
  });

  test.each([
    ['JSON Lines', '{"name": "cut\n{"name": "a"}\n\n{"description": "nameless"}', [1, 4]],
    ['an array', '[\n  {"name": "a"},\n  {\n    "description": "nameless"\n  }\n]', [3]],
  ])('in %s names each bad line, and loads the rest', (_name, text, lines) => {
    const { skills, problems } = catalog(text);
    expect([...skills.keys()]).toEqual(['a']);
    expect(problems.map((problem) => Number(/c\.json:(\d+): /.exec(problem)[1]))).toEqual(lines);
  });

  test('packs the handler beside it, and follows changes to that', async () => {
    const root = scratchFolder({
      'c.jsonl': JSON.stringify({ ...tool, run: { python: 'w.py' } }),
      'w.py': 'one',
      'other.txt': '',
    });
    const { local, skills } = follow(join(root, 'c.jsonl'));
    writeTree(root, { 'w.py': 'two' });
    await local.refresh();
    const { files } = local.getPackage(skills.get('weather').hash);
    expect(files.map(({ path }) => path)).toEqual(['skill.json', 'w.py']);
    expect(String(files[1].content)).toBe('two');
  });
});
