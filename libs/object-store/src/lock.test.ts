import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchFolder } from '@hermes/testing';
import { expect, it, onTestFinished } from 'vitest';
import { withLock } from './lock.js';

it('admits one holder at a time, and is freed by one that throws', async () => {
  const file = `${scratchFolder()}/lock`;
  await expect(withLock(file, () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  let count = 0;
  async function increment() {
    const seen = count;
    await sleep(1);
    count = seen + 1;
  }
  await Promise.all(Array.from({ length: 20 }, () => withLock(file, increment)));
  expect(count).toBe(20);
});

it('keeps another process out until its holder is killed', async () => {
  const file = `${scratchFolder()}/lock`;
  const source = `
    import { withLock } from ${JSON.stringify(`${import.meta.dirname}/lock.ts`)};
    await withLock(${JSON.stringify(file)}, () => new Promise(() => (console.log('held'), process.stdin.resume())));`;
  const holder = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', source], {
    cwd: `${import.meta.dirname}/../../..`,
  });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const holderWasKilled = withLock(file, () => holder.killed);
  holder.kill('SIGKILL');
  expect(await holderWasKilled).toBe(true);
});
