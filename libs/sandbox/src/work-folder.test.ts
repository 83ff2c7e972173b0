import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fillFolder, Scratch } from './index.js';

test('a fill that fails halfway leaves nothing behind', async () => {
  const scratch = new Scratch();
  onTestFinished(() => scratch.close());
  const folder = await scratch.newFolder();
  async function* files() {
    yield { path: 'deep/first.txt', content: Buffer.from('kept?') };
    throw new Error('the store is away');
  }
  await expect(fillFolder(folder, files())).rejects.toThrow('the store is away');
  expect(readdirSync(folder)).toEqual([]);
  expect(readdirSync(scratch.root).filter((name) => name.startsWith(`${basename(folder)}.`))).toEqual([]);
});
