import { copyFile, link, mkdir, readdir, readlink, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { giveToSandbox } from './scratch.js';

/** Copies a folder that nothing is writing to, by hard links where it can. It follows no link. */
export async function linkTree(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true });
  await giveToSandbox(to);
  const copies = (await readdir(from, { withFileTypes: true })).map(async (entry) => {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory()) await linkTree(source, target);
    else if (entry.isSymbolicLink()) await symlink(await readlink(source), target);
    else if (entry.isFile())
      await link(source, target).catch(() => copyFile(source, target).then(() => giveToSandbox(target)));
  });
  await Promise.all(copies);
}
