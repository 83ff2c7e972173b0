import { isUtf8 } from 'node:buffer';
import { lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { locate } from './workspace.mjs';

/**
 * @param {{ path: string, content: string, append?: boolean }} args
 * @param {{ workspace: string }} context
 */
export default async ({ path, content, append }, { workspace }) => {
  const { name, file } = locate(workspace, path);
  const before = lstatSync(file, { throwIfNoEntry: false });
  if (/[\\/]$/.test(path) || (before && !before.isFile())) {
    throw new Error(`${path} is not a file's name. Give one such as notes.txt.`);
  }
  if (append && before && !isUtf8(readFileSync(file))) {
    throw new Error(
      `${name} is not UTF-8, so adding to it would mix two encodings. Read it, and write it whole.`,
    );
  }
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content, { flag: append ? 'a' : 'w' });

  const bytes = Buffer.byteLength(content);
  const action = !before ? 'Created' : append ? 'Added to' : 'Replaced';
  return { path: name, bytes, summary: `${action} ${name} (${bytes} ${bytes === 1 ? 'byte' : 'bytes'}).` };
};
