import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '@hermes/errors';

/** This is no test of overload: on a machine that is busy with other work, the load gives way. */
const MOST_REQUESTS = 6;
const REQUEST_MS = 60_000;
const ERRORS_SHOWN = 20;

/** Paces tasks against a gateway, and counts what they were seen to do. */
export class Load {
  readonly counts = {
    errors: 0,
    turns: 0,
    batch_items: 0,
    files: 0,
    new_skills: 0,
    new_versions: 0,
    removed_skills: 0,
    resumed_sessions: 0,
    deleted_sessions: 0,
    expired_sessions: 0,
  };
  private requests = 0;
  private readonly stopper = new AbortController();
  private readonly timers: NodeJS.Timeout[] = [];
  private readonly running = new Set<Promise<void>>();

  constructor(readonly url: string) {
    setMaxListeners(0, this.stopper.signal);
  }

  /** At a fixed rate, but for the times that are skipped. Every task must end by itself. */
  every(ms: number, task: (n: number) => Promise<void>): void {
    let n = 0;
    const timer = setInterval(() => {
      if (this.requests >= MOST_REQUESTS) return;
      const done = task(++n).catch((error: unknown) => {
        if (!this.stopper.signal.aborted && ++this.counts.errors <= ERRORS_SHOWN)
          console.error(messageOf(error));
      });
      this.running.add(done);
      void done.then(() => this.running.delete(done));
    }, ms);
    this.timers.push(timer);
  }

  wait(seconds: number): Promise<void> {
    return setTimeout(seconds * 1000, undefined, { signal: this.stopper.signal });
  }

  /** Asks once a second, and throws when the time is up. */
  async until(what: string, seconds: number, check: () => Promise<boolean>): Promise<void> {
    for (let left = seconds; !(await check()); left--) {
      if (left === 0) throw new Error(`Waited ${seconds} s for ${what}.`);
      await this.wait(1);
    }
  }

  async send(
    method: string,
    path: string,
    body?: string,
    headers?: object,
  ): Promise<{ status: number; text: string }> {
    this.requests++;
    try {
      const response = await fetch(this.url + path, {
        method,
        body,
        headers: { ...(body && { 'content-type': 'application/json' }), ...headers },
        signal: AbortSignal.timeout(REQUEST_MS),
      });
      return { status: response.status, text: await response.text() };
    } finally {
      this.requests--;
    }
  }

  /** The body of a request that must succeed. */
  async demand(...request: Parameters<Load['send']>): Promise<string> {
    const { status, text } = await this.send(...request);
    if (status >= 300) throw new Error(`${request[0]} ${request[1]} gave ${status}: ${text}`);
    return text;
  }

  async stop(): Promise<void> {
    this.timers.forEach(clearInterval);
    this.stopper.abort();
    await Promise.all(this.running);
  }
}
