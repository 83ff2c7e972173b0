import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { startHermes } from '@hermes/cli';
import { runSkill } from '@hermes/scripted-model';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { SANDBOX, scripted } from './harness.js';

async function embed(env = {}) {
  const hermes = await startHermes({
    dataDir: scratchFolder(),
    configFile: join(scratchFolder({ 'c.yaml': 'skill_router: { matching_algorithm: keyword }' }), 'c.yaml'),
    env: { HERMES_SKILLS_SANDBOX: String(SANDBOX['a sandbox']), ...env },
  });
  onTestFinished(() => hermes.close());
  return hermes;
}

test("a program holds a conversation with files, which are its caller's alone", async () => {
  const model = await scripted([runSkill('write-file', { path: 'out.txt', content: 'made' }), 'All saved.']);
  const hermes = await embed(model.env);
  const [caller, pieces] = [{ team: 'maths', user: 'ada' }, []];
  const answer = await hermes.ask('keep a note', {
    caller,
    files: { 'in.txt': 'given' },
    onText: (text) => pieces.push(text),
  });
  expect(answer).toMatchObject({
    text: pieces.join(''),
    ending: 'answered',
    skills: ['write-file'],
    files: ['out.txt'],
  });
  expect(answer.text).toContain('All saved.');
  expect(Buffer.from(await hermes.readFile(answer.session, 'out.txt', { caller })).toString()).toBe('made');
  expect(
    await hermes.runSkill('read-file', { path: 'in.txt' }, { caller, session: answer.session }),
  ).toMatchObject({ content: 'given' });
  await expect(hermes.readFile(answer.session, 'out.txt')).rejects.toMatchObject({ code: 'not_found' });
});

test('a program finds skills with no model, and failures carry a code', async () => {
  const hermes = await embed();
  expect(await hermes.findSkills('what time is it', { limit: 1 })).toMatchObject([{ id: 'current-time' }]);
  await expect(hermes.ask('hi', { caller: { team: '../x', user: 'a' } })).rejects.toMatchObject({
    code: 'invalid_request',
  });
  for (const wrong of [
    () => hermes.ask('hi', { caller: { team: 'Sales', user: 'a' } }),
    () => hermes.ask('hi', { session: '' }),
    () => hermes.ask('hi', { files: { a: 5 } }),
    () => hermes.findSkills('time', { limit: -1 }),
  ])
    await expect(wrong()).rejects.toMatchObject({ code: 'invalid_request' });
  const underWay = hermes.ask('what is 6*7');
  await hermes.close();
  expect((await underWay).text).toContain('42');
  await expect(hermes.runSkill('current-time')).rejects.toMatchObject({ code: 'unavailable' });
});

test('its declarations stand alone', async () => {
  const { transpileDeclaration } = (await import('typescript')).default;
  const source = readFileSync(resolve(import.meta.dirname, '../../../apps/cli/src/embed.ts'), 'utf8');
  expect(transpileDeclaration(source, {}).outputText).not.toMatch(/\bimport\b/);
});
