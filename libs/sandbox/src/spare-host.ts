import type { ChildProcess } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { INSIDE } from './inside.js';
import { killChild, type Launch, type Limits } from './runner.js';
import { giveToSandboxNow, type Scratch } from './scratch.js';

const HOST = ['node', `${INSIDE.hosts}/host.mjs`];

/**
 * A sandbox whose Node starts before its skill is known, with both its folders empty. It runs none of a
 * skill's code until it is taken, and is taken once, only in place of a sandbox that would be just like it.
 */
export class SpareHost {
  private readonly launch: Launch;
  private readonly ended: Promise<unknown>;
  /** The host prints a line when it waits, and by then its folders are mounted. */
  private readonly mounted: Promise<unknown>;
  private child: ChildProcess | undefined;

  constructor(
    scratch: Scratch,
    limits: Limits,
    spawn: (argv: string[], launch: Launch) => ChildProcess,
    /** All that a launch comes to, apart from those two folders. */
    private readonly describe: (launch: Launch) => string,
  ) {
    const [skillFolder, workFolder] = [scratch.newFolderNow(), scratch.newFolderNow()];
    this.launch = { skillFolder, workFolder, startIn: 'skill', limits };
    const child = (this.child = spawn(HOST, this.launch));
    this.mounted = new Promise((resolve) => child.stdout?.once('data', resolve));
    // If it fails, an ordinary start follows, and reports the cause.
    const drop = (): void => void this.close();
    this.ended = new Promise((resolve) => child.on('error', drop).on('exit', drop).on('close', resolve));
  }

  /** The child, now loading the handler that `argv` names. Undefined if it cannot stand in. */
  take(argv: string[], launch: Launch): ChildProcess | undefined {
    const { child } = this;
    const isNodeHost = argv.length === HOST.length + 1 && HOST.every((word, i) => argv[i] === word);
    if (!child?.pid || !isNodeHost || this.describe(launch) !== this.describe(this.launch)) return undefined;
    this.child = undefined;
    const handOver = (): void => {
      copyInto(this.launch.skillFolder, launch.skillFolder);
      // A mount follows its folder through a rename. This fails unless the one that it replaces is empty.
      renameSync(this.launch.workFolder, launch.workFolder);
      const start = { file: argv.at(-1), cwd: INSIDE[launch.startIn] };
      (child.stdio[3] as Writable).write(`${JSON.stringify(start)}\n`);
    };
    this.mounted.then(handOver).catch((error: unknown) => child.emit('error', error));
    return child;
  }

  /** Ends it, unless it has been taken. */
  async close(): Promise<void> {
    const { child } = this;
    if (!child) return;
    this.child = undefined;
    killChild(child);
    for (const stream of child.stdio) stream?.destroy();
    await this.ended;
  }
}

function copyInto(to: string, from: string): void {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory()) {
      mkdirSync(target);
      copyInto(target, source);
    } else copyFileSync(source, target);
    giveToSandboxNow(target);
  }
}
