import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '@hermes/services';

const ROOT = resolve(import.meta.dirname, '../../../..');
const PATIENCE_MS = 120_000;

/** The built command, run as processes that share servers and nothing else. */
export class Hsr {
  private readonly replicas: ChildProcess[] = [];

  constructor(
    private readonly folder: string,
    private readonly env: Record<string, string>,
  ) {}

  /** Starts a replica, and resolves to its URL once it is ready. */
  async serve(name: string): Promise<string> {
    const port = await freePort();
    this.replicas.push(this.spawn(name, ['serve', '--port', `${port}`]));
    const url = `http://127.0.0.1:${port}`;
    await until(`${name} to be ready`, 100, async () => (await fetch(`${url}/readyz`).catch(() => {}))?.ok);
    return url;
  }

  /** Resolves when the command prints its result; `ended` when it has exited as it should. */
  async publish(args: string[]): Promise<{ ended: Promise<void> }> {
    const child = this.spawn('publisher', ['publish', ...args]);
    const ended = once(child, 'exit').then(([code]) => {
      if (code !== 0) throw new Error(`hsr publish ended with ${code}.`);
    });
    await Promise.race([ended, child.stdout && once(child.stdout, 'data')]);
    return { ended };
  }

  async stop(): Promise<void> {
    const running = this.replicas.filter((child) => child.kill('SIGKILL'));
    await Promise.all(running.map((child) => once(child, 'exit')));
  }

  private spawn(name: string, args: string[]): ChildProcess {
    const command = [join(ROOT, 'dist/cli/main.js'), ...args, '--data-dir', join(this.folder, name)];
    const env = { PATH: process.env.PATH, HOME: this.folder, ...this.env };
    const child = spawn(process.execPath, command, {
      cwd: this.folder,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    child.stdout.resume();
    return child;
  }
}

export async function until(what: string, everyMs: number, check: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !(await check()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}
