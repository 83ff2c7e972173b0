import { devNull } from 'node:os';
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { loadConfig } from '@hermes/config';
import { CallerSchema, Effect, SkillSchema } from '@hermes/proto';
import { expect, test } from 'vitest';
import { approvalRule, asSeenBy, checkNesting, isAllowed, readApproval } from './index.js';

const defaults = loadConfig({ file: devNull, dataDir: '/', env: {} }).security;
type Security = Partial<typeof defaults>;
type SkillInit = MessageInitShape<typeof SkillSchema>;

const HASH = '0123456789abcdef';
const callerOf = (more = {}) => create(CallerSchema, { team: 'a', user: 'ann', ...more });
const skillOf = (more: SkillInit = {}) =>
  create(SkillSchema, {
    id: 'a/send',
    name: 'send',
    team: 'a',
    hash: HASH,
    effect: Effect.WRITE,
    run: { case: 'node', value: 'main.mjs' },
    ...more,
  } as SkillInit);
const FOREIGN = { id: 'b/send', team: 'b', effect: Effect.READ };

test.each<[string, SkillInit, Security, unknown, unknown]>([
  ['a read', { effect: Effect.READ }, {}, false, false],
  ['a write', {}, {}, true, false],
  ['a write that the policy allows', {}, { auto_approve: ['a/*'] }, false, false],
  ['a write whose bare name is in the policy', {}, { auto_approve: ['send'] }, true, false],
  ['a write to the workspace', { workspace: true }, {}, 'unless confined', false],
  ['a write to the workspace, with a host', { workspace: true, hosts: ['x.test'] }, {}, true, false],
  ['a write over HTTP', { workspace: true, run: { case: 'http', value: 'http://x.test' } }, {}, true, false],
  [
    'a destructive skill under a pattern',
    { effect: Effect.DESTRUCTIVE },
    { auto_approve: ['*'] },
    true,
    true,
  ],
  [
    'a destructive skill named in the policy',
    { effect: Effect.DESTRUCTIVE },
    { auto_approve: ['a/send'] },
    false,
    false,
  ],
  [
    'a sensitive read',
    { effect: Effect.READ },
    { sensitive_skills: ['send'], auto_approve: ['a/send'] },
    true,
    true,
  ],
  ["another team's read", FOREIGN, {}, true, false],
  ["another team's use of the workspace", { ...FOREIGN, workspace: true }, {}, true, false],
  ['a trusted read', FOREIGN, { trusted_skills: ['b/*'] }, false, false],
  ['a trusted version', FOREIGN, { trusted_skills: [`b/send@${HASH.slice(0, 12)}`] }, false, false],
  [
    'another than the trusted version',
    FOREIGN,
    { trusted_skills: ['b/send@ffffffffffff', 'b/send@'] },
    true,
    false,
  ],
])('whether %s waits, for a model and for a direct caller', (_name, init, settings, ...expected) => {
  const [caller, security] = [callerOf(), { ...defaults, ...settings }];
  const skill = asSeenBy(skillOf(init), caller, security);
  expect([false, true].map((direct) => approvalRule(skill, { caller, direct }, security).ask)).toEqual(
    expected,
  );
});

test.each<[Security, object, boolean]>([
  [{ admin_skills: ['send'] }, {}, false],
  [{ admin_skills: ['send'] }, { roles: ['admin'] }, true],
  [{ allowed_skills: { a: ['a/s*d'] } }, {}, true],
  [{ allowed_skills: { a: ['a/se*end', 'a.send'] } }, {}, false],
  [{ allowed_skills: { '*': [], b: ['*'] } }, {}, false],
  [{ allowed_skills: { b: [] } }, { team: 'constructor' }, true],
  [{ allowed_skills: { a: ['*'] } }, { allowedSkills: ['other'] }, false],
  [{ allowed_skills: { a: [] } }, { allowedSkills: ['*'] }, false],
])('with %j, a caller with %j is allowed: %s', (settings, caller, allowed) => {
  expect(isAllowed(skillOf(), callerOf(caller), { ...defaults, ...settings })).toBe(allowed);
});

test('nesting is refused past its limit, and brackets in strings are not nesting', () => {
  const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
  expect(() =>
    checkNesting(`[${nested(99)},${nested(99)},${JSON.stringify(`\\"${nested(500)}`)}]`),
  ).not.toThrow();
  expect(() => checkNesting(`["\\\\",${nested(100)}]`)).toThrow('100 levels');
});

test('only a plain yes or no answers a question', () => {
  const read = (...replies: string[]) => [...new Set(replies.map(readApproval))];
  expect(read('y', ' Yes! ', 'sure', 'Yes, go ahead.', 'ok do it', 'yes please', '好的。')).toEqual(['yes']);
  expect(read('No.', 'nope', 'no, thanks', '不要')).toEqual(['no']);
  expect(read('', 'please', 'yes, but to Bob', 'sure?', 'not ok', "don't do it", 'yes\nno')).toEqual([
    undefined,
  ]);
});
