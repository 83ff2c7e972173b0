import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { usageOfTree } from './usage.js';

/** Where the system will not say: about what an idle Node process takes. */
const ASSUMED_BYTES = 48 * 1024 * 1024;

/** What a process and its descendants take, with shared pages divided among those that share them. */
export async function memoryOfTree(pid: number, tree?: number[]): Promise<number> {
  const measured = process.platform === 'linux' ? fromProc(tree ?? usageOfTree(pid).pids) : fromPs(pid);
  return (await measured.catch(() => 0)) || ASSUMED_BYTES;
}

/** Follows one tree's memory. The exact measure walks every page, and takes milliseconds. */
export class MemoryGauge {
  private exact: { bytes: number; residentBytes: number } | undefined;

  constructor(private readonly pid: number) {}

  /** A quick reading is the last exact one plus all growth since, as if none of that were shared. */
  async read(how: 'exact' | 'quick'): Promise<number> {
    if (process.platform !== 'linux') return memoryOfTree(this.pid);
    const { pids, residentBytes } = usageOfTree(this.pid);
    if (how === 'quick' && this.exact && residentBytes >= this.exact.residentBytes)
      return this.exact.bytes + residentBytes - this.exact.residentBytes;
    const bytes = await memoryOfTree(this.pid, pids);
    // Some kernels, such as gVisor's, give no resident size to go by.
    this.exact = residentBytes > 0 ? { bytes, residentBytes } : undefined;
    return bytes;
  }
}

async function fromProc(pids: number[]): Promise<number> {
  const sizes = pids.map(async (pid) => {
    const read = (file: string): Promise<string> => readFile(`/proc/${pid}/${file}`, 'utf8').catch(() => '');
    const kilobytes =
      /^Pss:\s+(\d+)/m.exec(await read('smaps_rollup')) ?? /^VmRSS:\s+(\d+)/m.exec(await read('status'));
    return Number(kilobytes?.[1] ?? 0) * 1024;
  });
  return (await Promise.all(sizes)).reduce((sum, bytes) => sum + bytes, 0);
}

async function fromPs(pid: number): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)]);
  return Number(stdout) * 1024;
}
