import type { ChildProcess, StdioOptions } from 'node:child_process';

export interface Limits {
  memoryBytes: number;
  /** Threads count too. */
  processes: number;
  diskBytes: number;
}

/** All that one child process is given. Paths are this machine's. */
export interface Launch {
  /** The skill's files. Read-only where the runner can enforce it. */
  skillFolder: string;
  /** The only place, besides a private /tmp, that it may write. */
  workFolder: string;
  startIn: 'skill' | 'work';
  /** Without a sandbox, hold a Node handler to its own folders through Node's permission model. */
  confine?: boolean;
  limits?: Limits;
  /** May hold secrets, so it is never put on a command line. */
  env?: Record<string, string>;
  /** Its only way out. `toLoopback` says that "localhost" means this machine, not the sandbox. */
  egress?: { socket: string; toLoopback: boolean };
  /** Holds `python` and `node_modules`. */
  packagesFolder?: string;
  /** Shown read-only, at the same paths. */
  folders?: string[];
}

/** The same folders as the child sees them, and the folder of the host programs. */
export interface View {
  skill: string;
  work: string;
  hosts: string;
  packages: string;
}

/** A command has standard input; a host has the two channels of the host protocol, descriptors 3 and 4. */
export type Kind = 'command' | 'host';

export interface Spawned {
  /** It leads a process group of its own. */
  child: ChildProcess;
  /** Set where the child is only an engine's client: a host's channels are then its standard input and output. */
  container?: { remove(): Promise<void> };
}

/** A way to start a skill's code. `node` and `python3` in `argv` mean the interpreters that were probed. */
export interface Runner {
  readonly name: 'bubblewrap' | 'container' | 'none';
  /** Differs where packages that were installed for one runner might not work in another. */
  readonly interpreters: string;
  view(launch: Launch): View;
  spawn(argv: string[], launch: Launch, kind: Kind): Spawned;
  /** Starts one Node sandbox before its skill is known, for a later `spawn` to take. Closing ends it if none has. */
  startSpare?(limits: Limits): { close(): Promise<void> };
  /** Whether a skill would find this program on its PATH. */
  has(program: string): boolean;
}

export function pipesFor(kind: Kind): StdioOptions {
  return kind === 'host' ? ['ignore', 'pipe', 'pipe', 'pipe', 'pipe'] : 'pipe';
}

/** Ends a runner's child and its group. A sandbox takes everything inside along with it. */
export function killChild(child: ChildProcess): void {
  try {
    if (process.platform === 'win32') child.kill('SIGKILL');
    else if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
