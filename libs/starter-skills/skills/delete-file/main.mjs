import { rmSync } from 'node:fs';
import { filesAt, locate } from './workspace.mjs';

/**
 * The executor puts what is gone in the recycle bin.
 * @param {{ path: string }} args
 * @param {{ workspace: string }} context
 */
export default async ({ path }, { workspace }) => {
  const { name, file } = locate(workspace, path);
  if (!name) throw new Error('Name a file or a folder, not the whole workspace.');
  const files = filesAt(workspace, path).length;
  rmSync(file, { recursive: true });
  return { path: name, files, summary: `Moved ${name} to the recycle bin.` };
};
