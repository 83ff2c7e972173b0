import { lstatSync, opendirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';

/** What an entry costs a file system, however empty it is. */
const ENTRY_BYTES = 4096;
const TICK_MS = 10;
/** A trip through the thread pool costs ten times the look itself, so descriptors are looked at in runs. */
const DESCRIPTORS_A_RUN = 128;

export interface TreeUsage {
  pids: number[];
  threads: number;
  /** Not backed by a file. A page that processes share is counted for each of them. */
  memoryBytes: number;
  /** The same, with the pages of files. */
  residentBytes: number;
  cpuMs: number;
}

/** What a process and its descendants use, on Linux. It is read at once, as a forking skill would outrun turns of the event loop. */
export function usageOfTree(root: number): TreeUsage {
  const usage: TreeUsage = { pids: [root], threads: 0, memoryBytes: 0, residentBytes: 0, cpuMs: 0 };
  for (const pid of usage.pids) {
    const tasks = unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? [];
    const read = (file: string): string =>
      unlessGone(() => readFileSync(`/proc/${pid}/${file}`, 'utf8')) ?? '';
    usage.threads += tasks.length;
    // The first thread may have ended, and then reports no memory.
    for (const [, kind, kilobytes] of read(`task/${tasks.at(-1)}/status`).matchAll(/\nRss(\w+):\s+(\d+)/g)) {
      usage.residentBytes += Number(kilobytes) * 1024;
      if (kind !== 'File') usage.memoryBytes += Number(kilobytes) * 1024;
    }
    const line = read('stat');
    const times = line.slice(line.lastIndexOf(')')).split(' ').slice(12, 16);
    for (const ticks of times) usage.cpuMs += Number(ticks) * TICK_MS;
    for (const task of tasks)
      usage.pids.push(...read(`task/${task}/children`).split(' ').filter(Boolean).map(Number));
  }
  return usage;
}

/** The bytes under a folder. It stops counting past `enough`. What cannot be looked into counts as too much. */
export async function bytesUnder(folder: string, enough: number): Promise<number> {
  const top = Buffer.from(folder);
  const paths = [top];
  let bytes = 0;
  for (let path = paths.pop(); path && bytes <= enough; path = paths.pop()) {
    try {
      // The folder itself is in use, so that look never waits for the disk. Most often there is nothing in it.
      const stats = path === top ? lstatSync(path) : await lstat(path);
      bytes += Math.max(stats.blocks * 512 - ENTRY_BYTES, 0);
      for (const name of stats.isDirectory() ? await readdir(path, { encoding: 'buffer' }) : []) {
        bytes += ENTRY_BYTES;
        paths.push(Buffer.concat([path, Buffer.from('/'), name]));
      }
    } catch (error) {
      if (['EACCES', 'ENAMETOOLONG'].includes((error as NodeJS.ErrnoException).code ?? '')) return Infinity;
    }
  }
  return bytes;
}

/** The bytes of files that are open and have no name, which no folder shows. */
export async function bytesUnlinked(pids: number[]): Promise<number> {
  const files = new Map<string, number>();
  let looks = 0;
  for (const pid of pids) {
    const descriptors = unlessGone(() => opendirSync(`/proc/${pid}/fd`));
    for (let fd; (fd = unlessGone(() => descriptors?.readSync()?.name));) {
      const path = `/proc/${pid}/fd/${fd}`;
      const stats = unlessGone(() => statSync(path));
      if (stats?.isFile() && stats.nlink === 0) files.set(`${stats.dev}:${stats.ino}`, stats.blocks * 512);
      if (++looks % DESCRIPTORS_A_RUN === 0) await setImmediate();
    }
    descriptors?.closeSync();
  }
  return [...files.values()].reduce((sum, bytes) => sum + bytes, 0);
}

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
