import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

/** Where the system will not say: about what an idle Node process takes. */
const ASSUMED_BYTES = 48 * 1024 * 1024;

/** What a process and its descendants take, with shared pages divided among those that share them. */
export async function memoryOfTree(pid: number): Promise<number> {
  const measured = process.platform === 'linux' ? fromProc(pid) : fromPs(pid);
  return (await measured.catch(() => 0)) || ASSUMED_BYTES;
}

async function fromProc(pid: number): Promise<number> {
  const read = (file: string): Promise<string> => readFile(`/proc/${pid}/${file}`, 'utf8').catch(() => '');
  const [rollup, children] = await Promise.all([read('smaps_rollup'), read(`task/${pid}/children`)]);
  const kilobytes = /^Pss:\s+(\d+)/m.exec(rollup) ?? /^VmRSS:\s+(\d+)/m.exec(await read('status'));
  const below = await Promise.all(children.split(' ').filter(Boolean).map(Number).map(fromProc));
  return below.reduce((sum, bytes) => sum + bytes, Number(kilobytes?.[1] ?? 0) * 1024);
}

async function fromPs(pid: number): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)]);
  return Number(stdout) * 1024;
}
