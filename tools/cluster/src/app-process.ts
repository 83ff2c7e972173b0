import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { AppName } from '@hermes/proto';

const ROOT = resolve(import.meta.dirname, '../../..');
const READY_WITHIN_MS = 120_000;
const LINES_KEPT = 200;

const running = new Set<ChildProcess>();
process.once('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** Builds an app as its image would hold it, and returns its script. A new build of `dist/` removes the old one. */
export async function buildApp(app: AppName, into?: string): Promise<string> {
  const folder = into ?? join(ROOT, 'dist/apps', app);
  if (into || !existsSync(folder)) {
    const draft = `${folder}.${process.pid}`;
    const args = ['tools/bootstrap/bundle-app.js', app, draft, ...(into ? ['--with-packages'] : [])];
    await promisify(execFile)(process.execPath, args, { cwd: ROOT });
    if (existsSync(folder)) rmSync(draft, { recursive: true });
    else renameSync(draft, folder);
  }
  return join(folder, 'app/main.js');
}

export interface Launch {
  name: string;
  argv: string[];
  env: NodeJS.ProcessEnv;
  /** Where its probes answer; for a gateway, its routes too. */
  url: string;
  onLog?: (name: string, line: string) => void;
}

/** One replica, which keeps its ports across restarts. */
export class AppProcess {
  readonly name: string;
  readonly url: string;
  /** The last lines that it printed. */
  readonly log: string[] = [];
  private child?: ChildProcess;

  constructor(private readonly launch: Launch) {
    ({ name: this.name, url: this.url } = launch);
  }

  get pid(): number | undefined {
    return this.child && running.has(this.child) ? this.child.pid : undefined;
  }

  /** Starts it unless it runs, and waits until it is ready. */
  async start(): Promise<void> {
    if (!this.pid) this.spawn();
    let why = '';
    for (
      const deadline = Date.now() + READY_WITHIN_MS;
      this.pid && Date.now() < deadline;
      await setTimeout(100)
    ) {
      const response = await fetch(`${this.url}/readyz`).catch(() => undefined);
      why = (await response?.text().catch(() => '')) ?? why;
      if (response?.ok) return;
    }
    throw new Error(`${this.name} did not become ready. ${why}\n${this.log.slice(-20).join('\n')}`);
  }

  spawn(): void {
    const { argv, env, onLog } = this.launch;
    const child = spawn(process.execPath, argv, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    running.add((this.child = child));
    child.once('exit', () => running.delete(child));
    createInterface(child.stderr).on('line', (line) => {
      if (this.log.push(line) > LINES_KEPT) this.log.shift();
      onLog?.(this.name, line);
    });
  }

  /** Resolves with its exit code once it has gone. */
  async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    const { child } = this;
    if (child && running.has(child) && child.kill(signal)) await once(child, 'exit');
    return child?.exitCode ?? null;
  }
}
