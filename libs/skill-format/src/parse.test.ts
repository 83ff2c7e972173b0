import { Effect } from '@hermes/proto';
import { describe, expect, test } from 'vitest';
import {
  checkAgentSkillsFormat,
  checkArguments,
  formatWarning,
  packSkill,
  parseSkill,
  verifyPackage,
} from './index.js';

const pack = (files, folder = 'notes') =>
  packSkill(
    folder,
    Object.entries(files).map(([path, content]) => ({ path, content: Buffer.from(content) })),
  );
const parse = (files) => {
  const skill = parseSkill(pack(files));
  return { ...skill, warnings: skill.warnings.map(formatWarning) };
};
const md = (front, body = 'Body.') => parse({ 'SKILL.md': `---\n${front}\n---\n${body}` });
const yaml = (text) => parse({ 'skill.yaml': `name: notes\ndescription: Notes.\n${text}`, 'main.py': '' });

describe('SKILL.md', () => {
  const CLEAN = '---\nname: notes\ndescription: Take notes --- fast, 记笔记.\n---\n\nOne\n\n---\n\nTwo\n';

  test.each([
    ['as it is', { 'SKILL.md': CLEAN }],
    ['with a byte order mark', { 'SKILL.md': `\ufeff${CLEAN}` }],
    ['with CRLF', { 'SKILL.md': CLEAN.replaceAll('\n', '\r\n') }],
    ['in UTF-16', { 'SKILL.md': Buffer.from(`\ufeff${CLEAN}`, 'utf16le') }],
    ['named in lower case', { 'skill.md': CLEAN }],
    ['after blank lines and a comment', { 'SKILL.md': `\n<!-- MIT -->\n${CLEAN}` }],
    ['with capitalised keys', { 'SKILL.md': CLEAN.replace('name:', 'Name:') }],
  ])('reads the same %s', (_name, files) => {
    expect(parse(files)).toMatchObject({
      id: 'notes',
      description: 'Take notes --- fast, 记笔记.',
      body: 'One\n\n---\n\nTwo',
      warnings: [],
    });
  });

  test.each([
    'Use when: the user asks',
    '"Quoted" and then more',
    'Tag posts with #hashtags and more',
    '@mentions come first',
    '*Bold* start',
    '[beta] and more',
  ])('keeps the description %j as written, with a warning at its line', (description) => {
    const skill = md(`name: notes\ndescription: ${description}\ntags: [a, b]`);
    expect(skill).toMatchObject({
      description,
      keywords: ['a', 'b'],
      warnings: [expect.stringMatching(/^SKILL\.md:3: "description"/)],
    });
  });

  test('a description that runs on in an unindented line is kept whole', () => {
    expect(md('name: a # checked\ndescription: Takes notes.\nUse when: asked')).toMatchObject({
      name: 'a',
      description: 'Takes notes. Use when: asked',
      warnings: [expect.stringContaining('SKILL.md:4: ')],
    });
  });

  test('front matter can make a skill destructive, and give it time', () => {
    expect(md('name: a\ndescription: b\neffect: destructive\ntimeout_ms: 60000')).toMatchObject({
      effect: Effect.DESTRUCTIVE,
      timeoutMs: 60_000,
    });
  });

  test('a broken extra key costs only a warning', () => {
    const skill = md('name: notes\nargument-hint: [file] and more\ndescription: >\n  Two\n  lines.');
    expect(skill).toMatchObject({
      description: 'Two lines.',
      warnings: [expect.stringMatching(/^SKILL\.md:3: "argument-hint"/)],
    });
  });

  test('what only the strict format forbids loads whole', () => {
    const description = 'word '.repeat(380).trim();
    const skill = md(`name: 1.10\ndescription: ${description}\nversion: 2\nallowed-tools: [Read, Bash]`);
    expect(skill).toMatchObject({ name: '1.10', description, warnings: [] });
  });

  test.each([
    [
      'nested YAML',
      'metadata:\n  agent:\n    tags: [pdf]\n    os: [macOS]\n    requires:\n      bins: [qpdf]',
    ],
    ['JSON5', "metadata: {agent:{tags:['pdf'],os:['darwin'], /* why */ requires:{bins:['qpdf'],},}}"],
    [
      'JSON in a string',
      `metadata: '{"agent": {"tags": ["pdf"], "os": "darwin", "requires": {"bins": ["qpdf"]}}}'`,
    ],
    ['top-level keys', 'tags: pdf\nplatforms: [macos]\nprerequisites:\n  commands: [qpdf]'],
  ])('finds tags and requirements in %s', (_name, text) => {
    expect(md(`name: a\ndescription: b\n${text}`)).toMatchObject({
      keywords: ['pdf'],
      requirements: { platforms: ['darwin'], programs: ['qpdf'] },
    });
  });

  test('triggers and when_to_use help routing, and are no rules', () => {
    const skill = md('name: a\ndescription: b\nwhen_to_use: for lyrics\ntriggers:\n  - writing a song');
    expect(skill).toMatchObject({ examples: ['for lyrics', 'writing a song'], triggers: [] });
  });

  test('with no front matter it is named by its folder and described by its first paragraph', () => {
    expect(parse({ 'SKILL.md': '# Title\n\nFirst\nparagraph.\n\nSecond.' })).toMatchObject({
      name: 'notes',
      description: 'First paragraph.',
      warnings: [expect.stringContaining('SKILL.md:1: no front matter')],
    });
  });

  test('front matter that is never closed ends at the first blank line', () => {
    expect(parse({ 'SKILL.md': '---\nname: a\ndescription: b\n\nBody.' })).toMatchObject({
      description: 'b',
      body: 'Body.',
      warnings: [expect.any(String)],
    });
  });

  test('bytes that are not UTF-8 are reported by line', () => {
    const { warnings } = parse({
      'SKILL.md': Buffer.from('---\nname: a\ndescription: café\n---\n', 'latin1'),
    });
    expect(warnings).toEqual([expect.stringMatching(/^SKILL\.md:3: .*UTF-8/)]);
  });

  test('an empty file cannot load, and says so', () => {
    expect(() => parse({ 'SKILL.md': '' })).toThrow('SKILL.md:1: the skill has no name or description');
  });

  test('the strict check names each broken rule', () => {
    const check = (front) =>
      checkAgentSkillsFormat(pack({ 'SKILL.md': `---\n${front}\n---\n` })).map(formatWarning);
    expect(check('name: notes\ndescription: Fine.\nmetadata: { version: "1" }\nallowed-tools: Read')).toEqual(
      [],
    );
    expect(
      check(`name: My--Notes\ndescription: ${'x'.repeat(1025)}\ntags: [a]\nmetadata: { a: [1] }`),
    ).toEqual([
      expect.stringMatching(/:2: "name" must be lower-case/),
      expect.stringMatching(/:2: "name" must be the folder's name/),
      expect.stringMatching(/:3: "description" must have 1 to 1024/),
      expect.stringMatching(/:4: "tags" is not a key/),
      expect.stringMatching(/:5: "metadata" must map keys to strings/),
    ]);
  });
});

describe('skill.yaml', () => {
  test('gives a typed function, which writes unless it says otherwise', () => {
    expect(yaml("triggers: ['add (?<n>\\d+)']\ntimeout_ms: 500\nrun: { python: ./main.py }")).toMatchObject({
      triggers: ['add (?<n>\\d+)'],
      timeoutMs: 500,
      effect: Effect.WRITE,
      run: { case: 'python', value: 'main.py' },
      warnings: [],
    });
  });

  test.each([
    ['effect: destrcutive', { effect: Effect.DESTRUCTIVE }, /"effect" must be/],
    ['timeout_ms: soon', { timeoutMs: 0 }, /"timeout_ms" must be/],
    ['parameters: { city: { type: string } }', {}, /no argument is checked/],
    ['timeout: 5', { timeoutMs: 0 }, /did you mean "timeout_ms"/],
    ['paramters: {}', { parametersJson: '' }, /did you mean "parameters"/],
    ["triggers: ['(open']", { triggers: [] }, /a trigger is ignored/],
    ['triggers: ["add \\d+"]', { triggers: [] }, /single quotes/],
    ['run: { python: ../other.py }', { run: { case: undefined } }, /not in the skill's folder/],
    ['run: { http: "file:///x" }', { run: { case: undefined } }, /must be an http/],
  ])('%s is warned of at its line', (line, fields, message) => {
    const skill = yaml(line);
    expect(skill).toMatchObject(fields);
    expect(skill.warnings.at(-1)).toMatch(new RegExp(`^skill\\.yaml:3: .*${message.source}`));
  });

  test('an unquoted colon deep in the schema costs a warning at its own line', () => {
    const skill = yaml('parameters:\n  properties:\n    day:\n      description: Format: ISO date');
    expect(JSON.parse(skill.parametersJson).properties.day.description).toBe('Format: ISO date');
    expect(skill.warnings).toEqual([expect.stringContaining('skill.yaml:6: ')]);
  });

  test('beside SKILL.md it adds a handler to the instructions', () => {
    const files = {
      'SKILL.md': '---\nname: a\ndescription: b\n---\nSteps.',
      'skill.yaml': 'run: { node: m.mjs }',
      'm.mjs': '',
    };
    expect(parse(files)).toMatchObject({ id: 'a', body: 'Steps.', run: { case: 'node' }, warnings: [] });
  });
});

describe('a package', () => {
  test('has one hash for one content, whatever the order', () => {
    expect(pack({ a: '1', b: '2' }).hash).toBe(pack({ b: '2', a: '1' }).hash);
    expect(pack({ a: '1', b: '2' }).hash).not.toBe(pack({ a: '1', b: '3' }).hash);
  });

  test('is refused if a byte has changed, or a path leaves the folder', () => {
    const pkg = pack({ a: '1' });
    pkg.files[0].content = Buffer.from('2');
    expect(() => verifyPackage(pkg, pkg.hash)).toThrow(/does not match/);
    for (const path of ['../a', '/a', 'a/../../b', 'C:/a', 'a\\b'])
      expect(() => pack({ [path]: '' })).toThrow(/not a path inside/);
  });
});

describe('arguments', () => {
  const check = (schema, args) => checkArguments({ id: 's', parametersJson: JSON.stringify(schema) }, args);

  test('every mistake is named', () => {
    const schema = {
      properties: { unit: { enum: ['c', 'f'] }, at: { properties: { day: { type: 'integer' } } } },
      required: ['city'],
    };
    expect(() => check(schema, { unit: 'k', at: { day: 'x' } })).toThrow(
      'Wrong arguments for s: "city" is required; "unit" must be one of ["c","f"]; "at.day" must be integer.',
    );
  });

  test('defaults are filled in, even one that breaks its own schema', () => {
    const schema = {
      properties: { a: { type: 'integer', default: null }, b: { default: 1 } },
      required: ['b'],
    };
    expect(check(schema, {})).toEqual({ a: null, b: 1 });
  });

  test.each([
    ['http://json-schema.org/draft-07/schema#', { items: [{ type: 'string' }] }],
    ['https://json-schema.org/draft/2020-12/schema', { prefixItems: [{ type: 'string' }] }],
  ])('the dialect %s is enforced', ($schema, list) => {
    expect(check({ $schema, properties: { list } }, { list: ['a'] })).toEqual({ list: ['a'] });
    expect(() => check({ $schema, properties: { list } }, { list: [1] })).toThrow('"list.0" must be string');
  });

  test('an integer that has lost digits is refused, and a large measure is not', () => {
    const schema = { properties: { id: { type: 'integer' }, mass: { type: 'number' } } };
    expect(() => check(schema, { id: 2 ** 60 })).toThrow('"id" is too large an integer');
    expect(check(schema, { mass: 6e24 })).toEqual({ mass: 6e24 });
  });

  test('a schema that is not one keeps the skill from running', () => {
    expect(() => check({ type: 'dict' }, {})).toThrow(/not a valid JSON Schema/);
  });
});
