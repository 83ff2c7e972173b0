import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { suiteThatNeeds } from '@hermes/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { fillFolder, HostProcess, probeMachine, Scratch } from './index.js';

const scratch = new Scratch();
afterAll(() => scratch.close());
const { runner } = await probeMachine(scratch, 'bubblewrap');
const signal = new AbortController().signal;
const limits = { memoryBytes: 2 ** 28, processes: 64, diskBytes: 2 ** 24 };
const HANDLER = `
import fs from 'node:fs';
import { word } from './lib/word.mjs';
export default () => {
  fs.writeFileSync('/workspace/out.txt', word);
  let readOnly = false;
  try { fs.writeFileSync('/skill/x', ''); } catch { readOnly = true; }
  const { env, argv } = process;
  return {
    spare: !fs.readFileSync('/proc/self/cmdline', 'utf8').includes('main.mjs'),
    seen: { readOnly, env, argv, cwd: process.cwd(), limits: fs.readFileSync('/proc/self/limits', 'utf8') },
  };
};`;

async function call(extra = {}) {
  const [skillFolder, workFolder] = [scratch.newFolderNow(), scratch.newFolderNow()];
  await fillFolder(skillFolder, [
    { path: 'main.mjs', content: Buffer.from(HANDLER) },
    { path: 'lib/word.mjs', content: Buffer.from('export const word = "hello";') },
  ]);
  const launch = { skillFolder, workFolder, startIn: 'work', limits, ...extra };
  const host = await HostProcess.start(runner, { language: 'node', file: 'main.mjs' }, { launch, signal });
  onTestFinished(() => host.stop());
  const result = await host.request({ op: 'call', arguments: {}, context: {} }, signal);
  expect(readFileSync(join(workFolder, 'out.txt'), 'utf8')).toBe('hello');
  return result;
}

suiteThatNeeds({ 'a sandbox': runner.name === 'bubblewrap' }, 'a spare sandbox', () => {
  test('is taken once, and a skill finds in it what it finds in any other', async () => {
    const spare = runner.startSpare(limits);
    const [first, second] = [await call(), await call()];
    await spare.close();
    expect([first.spare, second.spare, first.seen.readOnly]).toEqual([true, false, true]);
    expect(first.seen).toEqual(second.seen);
  });

  test('is not taken for a skill with a secret or other limits, nor once it is closed', async () => {
    const spare = runner.startSpare(limits);
    expect((await call({ env: { TOKEN: 'x' } })).spare).toBe(false);
    expect((await call({ limits: { ...limits, diskBytes: 2 ** 20 } })).spare).toBe(false);
    await spare.close();
    expect((await call()).spare).toBe(false);
  });
});
