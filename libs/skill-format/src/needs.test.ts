import { expect, test } from 'vitest';
import { NEED_FORMS, packSkill, parseSkill } from './index.js';

const parse = (front, files = {}) => {
  const all = Object.entries({ 'SKILL.md': `---\nname: a\ndescription: b\n${front}\n---\nBody.`, ...files });
  return parseSkill(
    packSkill(
      'a',
      all.map(([path, text]) => ({ path, content: Buffer.from(text) })),
    ),
  );
};

test.each([
  ['secrets: [KEY]', { secrets: ['KEY'] }],
  ['metadata: {agent: {requires: {env: [KEY]}, primaryEnv: KEY}}', { secrets: ['KEY'] }],
  ['required_environment_variables: [{name: KEY, prompt: Your key}]', { secrets: ['KEY'] }],
  ['packages: {pip: [pypdf], npm: ["yaml@^2"]}', { packages: { pip: ['pypdf'], npm: ['yaml@^2'] } }],
  ['dependencies: pandas>=2,<3, numpy', { packages: { pip: ['pandas>=2,<3', 'numpy'] } }],
  [
    'metadata: {agent: {install: [{kind: node, package: tool}, {kind: brew, formula: x}]}}',
    { packages: { npm: ['tool'] } },
  ],
])('reads %s', (front, needs) => {
  expect(parse(front)).toMatchObject({ ...needs, warnings: [] });
});

test('reads requirements.txt and package.json, but for what would choose its own source', () => {
  const skill = parse('', {
    'requirements.txt':
      '# tools\nrequests[socks]>=2.0 # web\n--index-url http://a.test\nx @ http://a.test/x.whl\n-e .\n',
    'package.json': JSON.stringify({ dependencies: { '@a/b': '^1.2', c: 'file:../c', d: 'user/repo' } }),
  });
  expect(skill.packages).toMatchObject({ pip: ['requests[socks]>=2.0'], npm: ['@a/b@^1.2'] });
  expect(skill.warnings).toHaveLength(5);
});

test('a secret cannot take the name of a variable that steers the sandbox', () => {
  expect(parse('secrets: [LD_PRELOAD, PATH, https_proxy, ../x, KEY]').secrets).toEqual(['KEY']);
});

test.each([
  ['API.Example.com.', 'api.example.com'],
  ['https://example.com:8443/v1', 'example.com:8443'],
  ['*.example.com', '*.example.com'],
  ['*', '*'],
  ['0x7f.1', '127.0.0.1'],
  ['[0:0::1]:80', '[::1]:80'],
  ['a.test@b.test', undefined],
  ['a.*.test', undefined],
  ['*.', undefined],
  ['$(id)', undefined],
])('the host %s is %s', (text, form) => {
  expect(NEED_FORMS.host(text)).toBe(form);
});
