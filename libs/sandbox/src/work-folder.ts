import { constants } from 'node:fs';
import { mkdir, open, readdir, rename, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { giveToSandbox } from './scratch.js';

// A warm skill may still be running while its folder is filled or emptied, and could swap a folder
// for a link to the host's files. So neither function ever follows a path that the skill can change.

export type FolderFile = { path: string; content: Uint8Array } | { path: string; linkTo: string };

/** Builds the files beside `folder`, out of the skill's sight, then moves them in. Paths must be safe. */
export async function fillFolder(
  folder: string,
  files: AsyncIterable<FolderFile> | FolderFile[],
): Promise<void> {
  const staging = `${folder}.in`;
  const made = new Set([staging]);
  const makeFolder = async (path: string): Promise<void> => {
    if (made.has(path)) return;
    await makeFolder(dirname(path));
    await mkdir(path, { recursive: true });
    await giveToSandbox(path);
    made.add(path);
  };

  await mkdir(staging, { recursive: true });
  for await (const file of files) {
    const path = join(staging, file.path);
    await makeFolder(dirname(path));
    if ('linkTo' in file) await symlink(file.linkTo, path);
    else {
      // A package records no modes, as an object store keeps none; any file may be a script.
      await writeFile(path, file.content, { mode: 0o755, flag: 'wx' });
      await giveToSandbox(path);
    }
  }
  for (const name of await readdir(staging)) await rename(join(staging, name), join(folder, name));
  await rmdir(staging);
}

/** Hands over each regular file, which is read only if asked for, and leaves the folder empty. */
export async function drainFolder(
  folder: string,
  take: (file: { path: string; size: number; read: () => Promise<Uint8Array> }) => Promise<void>,
  prefix = '',
): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (!entry.isFile() && !entry.isDirectory()) {
      await unlink(path);
      continue;
    }
    const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = await handle.stat();
    try {
      // Going on through the open descriptor is Linux's stand-in for openat, which Node lacks.
      const pinned = process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : path;
      if (stats.isDirectory()) await drainFolder(pinned, take, `${prefix}${entry.name}/`);
      else if (stats.isFile()) {
        const read = async (): Promise<Uint8Array> => {
          const { buffer, bytesRead } = await handle.read(Buffer.alloc(stats.size), 0, stats.size, 0);
          return buffer.subarray(0, bytesRead);
        };
        await take({ path: prefix + entry.name, size: stats.size, read });
      }
    } finally {
      await handle.close();
    }
    await (stats.isDirectory() ? rmdir(path) : unlink(path));
  }
}
