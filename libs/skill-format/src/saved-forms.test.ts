import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { describe, expect, test } from 'vitest';
import { formatWarning, packSkill, parseSkill, readCatalog, readNumber } from './index.js';

const shown = (skill) => ({ ...skill, hash: '', warnings: skill.warnings.map(formatWarning) });
const parse = (path, text) =>
  shown(
    parseSkill(
      packSkill('x', [
        { path, content: Buffer.from(text) },
        { path: 'src/main.py', content: Buffer.from('') },
      ]),
    ),
  );
const fenced = (text) => `\`\`\`text\n${text}\n\`\`\`\n`;

describe('a manifest', () => {
  const YAML = `name: café
description: Price a parcel.
keywords: post, parcel
timeout_ms: 1500
parameters:
  properties:
    kg: { type: number }
run:
  python: src/main.py
`;
  const MD = '---\nname: a\ndescription: b\n---\n```sh\nls\n```';

  test.each([
    ['tabs', YAML.replaceAll('  ', '\t')],
    ['no-break spaces', YAML.replace(/^ +|(?<=^ *\w+:) /gm, (spaces) => '\u00a0'.repeat(spaces.length))],
    ['a code fence', fenced(YAML)],
    ['separate accents', YAML.normalize('NFD')],
    ['semicolons', YAML.replace('post,', 'post;')],
    ['a thousands point', YAML.replace('1500', '1.500')],
    ['a Windows path', YAML.replace('python: src/', 'Python: .\\src\\')],
  ])('with %s is the same', (_name, text) => {
    expect(parse('skill.yaml', text)).toEqual({
      ...parse('skill.yaml', YAML),
      timeoutMs: 1500,
      warnings: [],
    });
  });

  test.each([fenced(MD), `# A\n\n${MD}`])('has its front matter found in %j', (text) => {
    expect(parse('SKILL.md', text)).toMatchObject({ name: 'a', body: '```sh\nls\n```', warnings: [] });
  });

  test('keeps the digits of what is text', () => {
    const schema = 'properties: { zip: { type: string, default: 01067 }, n: { default: 1.10 } }';
    const skill = parse('skill.yaml', `name: a\nparameters: { ${schema} }\nrun: { command: [x, 1.10] }`);
    expect(skill.run.value.argv).toEqual(['x', '1.10']);
    expect(JSON.parse(skill.parametersJson).properties).toMatchObject({
      zip: { default: '01067' },
      n: { default: 1.1 },
    });
  });

  test.each([
    [YAML.replace('1500', '15.000'), /:4: "timeout_ms" .* digits alone, not 15.000/],
    [YAML.replace('run:', '  Required: [kg]\nrun:'), /:5: .* spells it "required"/],
  ])('is warned of what could be misread', (text, message) => {
    expect(parse('skill.yaml', text).warnings).toEqual([expect.stringMatching(message)]);
  });

  test('in UTF-16 with no mark is refused for that', () => {
    expect(() => parse('skill.yaml', Buffer.from(YAML, 'utf16le'))).toThrow('save the file as UTF-8');
  });

  test('with tabs among spaces is refused at that line', () => {
    expect(() => parse('skill.yaml', YAML.replace('    kg', '\tkg'))).toThrow(/:7: .* a tab/);
  });
});

describe('a catalog', () => {
  const [A, B] = ['{"name": "a", "description": "Café"}', '{"name": "b", "description": "Tea"}'];
  const read = (text) =>
    [...readCatalog(join(scratchFolder({ c: text }), 'c'))].map((entry) => ({
      line: entry.line,
      ...shown(parseSkill(entry.pack())),
    }));

  test.each([
    ['fenced lines', fenced(`${A}\n${B}`)],
    ['lines that end in commas', `// tools\n${A},\n${B.replace('}', ',}')},`],
    ['a fenced array', fenced(`[${A},\n  ${B}]`)],
    ['an array with a comment and a last comma', `[ // {tools}\n  ${A},\n  ${B},\n]`],
  ])('is read from %s', (_name, text) => {
    expect(read(text)).toMatchObject([
      { line: 2, id: 'a', description: 'Café', warnings: [] },
      { line: 3, id: 'b', description: 'Tea', warnings: [] },
    ]);
  });

  test('warns of an entry that is not UTF-8', () => {
    expect(read(Buffer.from(`${A}\n${B}`, 'latin1')).map(({ warnings }) => warnings)).toEqual([
      [expect.stringContaining('save the file as UTF-8')],
      [],
    ]);
  });

  test.each([
    [`[\n  ${A},\n  {"name": b}\n]`, /c:3: not valid JSON: invalid character 'b'/],
    [`[\n  {"name": "a", "triggers": ["\\d"]}\n]`, /c:2: .* write each backslash twice/],
    ['{"name": "a", "timeout_ms": NaN}', /"timeout_ms" is NaN/],
    [Buffer.from(`${A}\n${B}`, 'utf16le'), /save the file as UTF-8/],
  ])('%s is refused with the cause', (text, message) => {
    expect(() => read(text)).toThrow(message);
  });
});

test.each([
  ['1,234.5', {}, 1234.5],
  ['1.234,5', {}, 1234.5],
  ['1\u202f234,5', {}, 1234.5],
  ['12,34,567', {}, 1234567],
  ['０．５', {}, 0.5],
  ['0,125', {}, 0.125],
  ['−1e-3', {}, -0.001],
  ['(45.25)', {}, -45.25],
  ['45-', {}, -45],
  ['1,234', { whole: true }, 1234],
  ['1,234', { mark: ',' }, 1.234],
  ['1,234', {}, 'can be read two ways; write 1234 or 1.2340'],
  ['15,000', { whole: true }, 'can be read two ways; write 15000 or 15'],
  ...['', '5 kg', '1,2,3', '1-2', '--1', '(-1)', '1e999'].map((text) => [
    text,
    {},
    expect.stringContaining('not a number'),
  ]),
])('the number %j with %j is %j', (text, options, value) => {
  expect(readNumber(text, options)).toEqual(value);
});
