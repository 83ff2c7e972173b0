import type { ChildProcess } from 'node:child_process';
import { HermesError } from '@hermes/errors';
import { killChild, type Kind, type Launch, type Runner } from './runner.js';
import { pastMemory, Watchdog } from './watchdog.js';

/** For each of a command's two outputs, for what a handler prints in a call, and for its reply. */
export const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;
const KILLED = 137;

export function tooMuchOutput(): HermesError {
  const limit = `${MAX_OUTPUT_BYTES / 2 ** 20} MiB`;
  return new HermesError('too_large', `The skill's output passed ${limit}. Write it to a file instead.`);
}

/** A skill's code from its start until nothing of it is left, held to its limits. */
export class SkillProcess {
  readonly child: ChildProcess;
  readonly inContainer: boolean;
  readonly watchdog: Watchdog | undefined;
  /** Resolves with the exit code, or the name of a signal. */
  readonly ended: Promise<number | string>;
  /** Why it was stopped, if it was. */
  failure: Error | undefined;
  private over = false;

  constructor(runner: Runner, argv: string[], launch: Launch, kind: Kind) {
    const { child, container } = runner.spawn(argv, launch, kind);
    const { limits, workFolder: folder } = launch;
    const pid = container || process.platform !== 'linux' ? undefined : child.pid;
    this.child = child;
    this.inContainer = container !== undefined;
    this.watchdog = limits && new Watchdog({ pid, folder }, limits, (cause) => this.stop(cause));

    for (const stream of child.stdio) stream?.on('error', () => {}); // Its exit is reported instead.
    child.on('error', (error) =>
      this.stop(new HermesError('not_runnable', `Cannot start ${argv[0]}: ${error.message}`)),
    );
    child.on('exit', () => killChild(child));
    this.ended = new Promise<number | string>((resolve) => {
      child.on('close', (code, signal) => resolve(code ?? signal ?? KILLED));
    }).then(async (status) => {
      this.over = true;
      this.watchdog?.close();
      // Killing an engine's client leaves its container running.
      if (this.failure) await container?.remove();
      else if (container && limits && status === KILLED) this.failure = pastMemory(limits);
      return status;
    });
  }

  stop(cause: Error): void {
    if (this.failure || this.over) return;
    this.failure = cause;
    killChild(this.child);
    // Without a sandbox, a process that left the group could hold the pipes open for ever.
    for (const stream of this.child.stdio) stream?.destroy();
  }
}
