import type { ChildProcess, StdioOptions } from 'node:child_process';

/** The folders of one child process, as paths on this machine. */
export interface Launch {
  /** The skill's files. Read-only where the runner can enforce it. */
  skillFolder: string;
  /** The only place, besides a private /tmp, that it may write. */
  workFolder: string;
  startIn: 'skill' | 'work';
  /** Without a sandbox, hold a Node handler to its own folders through Node's permission model. */
  confine?: boolean;
}

/** The same folders as the child sees them, and the folder of the host programs. */
export interface View {
  skill: string;
  work: string;
  hosts: string;
}

/** A way to start a skill's code. `node` and `python3` in `argv` mean the interpreters that were probed. */
export interface Runner {
  readonly name: 'bubblewrap' | 'none';
  view(launch: Launch): View;
  /** The child leads a process group of its own. */
  spawn(argv: string[], launch: Launch, stdio: StdioOptions): ChildProcess;
  /** Whether a skill would find this program on its PATH. */
  has(program: string): boolean;
}

/** All of the runtime's environment that a skill is given: none of it is secret. */
export function skillEnvironment(view: View): Record<string, string> {
  return {
    SKILL_DIR: view.skill,
    WORKSPACE: view.work,
    LANG: 'C.UTF-8',
    TZ: (localZone ??= process.env.TZ ?? Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC'),
    PYTHONDONTWRITEBYTECODE: '1',
    PYTHONUTF8: '1',
  };
}

let localZone: string | undefined;

/** Ends a runner's child and its group. A sandbox takes everything inside along with it. */
export function killChild(child: ChildProcess): void {
  try {
    if (process.platform === 'win32') child.kill('SIGKILL');
    else if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
