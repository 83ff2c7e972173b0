import { constants } from 'node:fs';
import { lstat, mkdir, open, readdir, rename, rm, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { HermesError } from '@hermes/errors';
import { giveToSandbox } from './scratch.js';

// A warm skill may still be running while its folder is filled or emptied, and could swap a folder
// for a link to the host's files. So neither function ever follows a path that the skill can change.

/** Each level holds a descriptor open. No path of a workspace is long enough to have more. */
const MAX_DEPTH = 512;

export type FolderFile =
  { path: string; content: Uint8Array } | { path: string; linkTo: string } | { path: string; folder: true };

export type Found =
  | { kind: 'file'; path: string; size: number; read: () => Promise<Uint8Array> }
  | { kind: 'empty folder' | 'other'; path: string };

/** Builds the files beside `folder`, out of the skill's sight, then moves them in. Paths must be safe. */
export async function fillFolder(
  folder: string,
  files: AsyncIterable<FolderFile> | FolderFile[],
): Promise<void> {
  const staging = `${folder}.in`;
  const made = new Set<string>();
  const makeFolder = async (path: string): Promise<void> => {
    if (made.has(path)) return;
    if (path !== staging) await makeFolder(dirname(path));
    await mkdir(path, { recursive: true });
    await giveToSandbox(path);
    made.add(path);
  };

  try {
    for await (const file of files) {
      const path = join(staging, file.path);
      await makeFolder(dirname(path));
      if ('folder' in file) await makeFolder(path);
      else if ('linkTo' in file) await symlink(file.linkTo, path);
      else {
        // A package records no modes, as an object store keeps none; any file may be a script.
        await writeFile(path, file.content, { mode: 0o755, flag: 'wx' });
        await giveToSandbox(path);
      }
    }
    if (made.size === 0) return;
    for (const name of await readdir(staging)) await rename(join(staging, name), join(folder, name));
    await rmdir(staging);
  } catch (error) {
    await rm(staging, { recursive: true, force: true });
    throw error;
  }
}

/** Hands over all that is in the folder, and leaves it empty. A file is read only if asked for. */
export async function drainFolder(
  folder: string,
  take: (found: Found) => Promise<void>,
  prefix = '',
): Promise<void> {
  if (prefix.split('/').length - 1 > MAX_DEPTH)
    throw new HermesError(
      'too_large',
      `The call's files were not kept: its folders passed ${MAX_DEPTH} levels.`,
    );
  // Names are bytes: one that is not UTF-8 could not be found again from its text.
  const names = await readdir(folder, { encoding: 'buffer' });
  if (names.length === 0 && prefix) await take({ kind: 'empty folder', path: prefix });
  for (const name of names) {
    const [place, path] = [Buffer.concat([Buffer.from(folder + sep), name]), prefix + name.toString()];
    const seen = await lstat(place);
    if (!seen.isFile() && !seen.isDirectory()) {
      await take({ kind: 'other', path });
      await unlink(place);
      continue;
    }
    const handle = await open(place, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = await handle.stat();
    try {
      // Going on through the open descriptor is Linux's stand-in for openat, which Node lacks.
      const pinned = process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : place.toString();
      if (stats.isDirectory()) await drainFolder(pinned, take, `${path}/`);
      else if (stats.isFile()) {
        const read = async (): Promise<Uint8Array> => {
          const { buffer, bytesRead } = await handle.read(Buffer.alloc(stats.size), 0, stats.size, 0);
          return buffer.subarray(0, bytesRead);
        };
        await take({ kind: 'file', path, size: stats.size, read });
      }
    } finally {
      await handle.close();
    }
    await (stats.isDirectory() ? rmdir(place) : unlink(place));
  }
}
