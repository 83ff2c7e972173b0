import { readFileSync, readlinkSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { locate, type Interpreter } from './programs.js';

// A command that runs once would spend a quarter of its time on starting sandboxes to see that they work.
// Only a success is remembered, so a stale note makes a call fail; it never lets one run with no sandbox.

const FILE = 'sandbox-probe.json';
const VERSION = 1;
const GOOD_FOR_MS = 24 * 3600_000;

/** What a probe of bubblewrap found out. */
export interface Findings {
  /** The options that only newer releases have. */
  options: string[];
  python?: Interpreter;
}

export function recallProbe(dataDir: string): Findings | undefined {
  try {
    const note = JSON.parse(readFileSync(join(dataDir, FILE), 'utf8')) as {
      at: number;
      of: string;
      found: Findings;
    };
    const holds = Math.abs(Date.now() - note.at) < GOOD_FOR_MS && note.of === circumstances(note.found);
    return holds ? note.found : undefined;
  } catch {
    return undefined;
  }
}

export function rememberProbe(dataDir: string, found: Findings): void {
  const draft = join(dataDir, `${FILE}.${process.pid}`);
  try {
    writeFileSync(draft, JSON.stringify({ at: Date.now(), of: circumstances(found), found }), {
      mode: 0o600,
    });
    renameSync(draft, join(dataDir, FILE));
  } catch {
    // The next command probes for itself.
  }
}

export function forgetProbe(dataDir: string): void {
  try {
    rmSync(join(dataDir, FILE), { force: true });
  } catch {
    // Nor could it have been written.
  }
}

/** This boot, this user and container, and these very programs. */
function circumstances({ python }: Findings): string {
  const programs = [process.execPath, ...['bwrap', 'python3', 'python'].flatMap((name) => locate(name))];
  return JSON.stringify([
    VERSION,
    readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'),
    ...['user', 'mnt'].map((space) => readlinkSync(`/proc/self/ns/${space}`)),
    process.getuid?.(),
    ...[...programs, ...(python ? [python.executable] : [])].map((file) => [
      file,
      statSync(file).mtimeMs,
      statSync(file).ino,
    ]),
  ]);
}
