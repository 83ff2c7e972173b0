import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { HermesError } from '@hermes/errors';
import { MAX_OUTPUT_BYTES, tooMuchOutput } from './command.js';
import { parseKeepingDigits } from './json.js';
import { memoryOfTree } from './process-memory.js';
import { killChild, type Launch, type Runner } from './runner.js';

export type HostRequest =
  { op: 'call'; arguments: unknown; context: unknown } | { op: 'save' } | { op: 'restore'; state: unknown };

const KEPT_OUTPUT_CHARS = 1000;
const MAX_ERROR_CHARS = 4000;

/** A warm Node or Python handler, spoken to over the host protocol. It takes one request at a time. */
export class HostProcess {
  /** Resolves once the process is gone. */
  readonly ended: Promise<void>;
  private readonly child: ChildProcess;
  private readonly requests: Writable;
  private lastId = 0;
  private waiting: { resolve(result: unknown): void; reject(error: Error): void } | undefined;
  private failure: Error | undefined;
  private lastOutput = '';

  /** Resolves when the handler has loaded. */
  static async start(
    runner: Runner,
    handler: { language: 'node' | 'python'; file: string },
    { launch, signal }: { launch: Launch; signal: AbortSignal },
  ): Promise<HostProcess> {
    const view = runner.view(launch);
    const host =
      handler.language === 'node'
        ? ['node', join(view.hosts, 'host.mjs')]
        : ['python3', '-I', '-B', '-X', 'utf8', join(view.hosts, 'host.py')];
    const argv = [...host, join(view.skill, handler.file)];
    const started = new HostProcess(runner.spawn(argv, launch, ['ignore', 'pipe', 'pipe', 'pipe', 'pipe']));
    try {
      await started.nextReply(signal);
      return started;
    } catch (error) {
      await started.stop();
      throw error;
    }
  }

  private constructor(child: ChildProcess) {
    this.child = child;
    this.requests = (child.stdio[3] as Writable).on('error', () => {}); // Its exit is reported instead.
    this.readReplies(child.stdio[4] as Readable);
    for (const output of [child.stdout, child.stderr]) {
      output?.on('data', (chunk: Buffer) => {
        this.lastOutput = (this.lastOutput + chunk.subarray(-KEPT_OUTPUT_CHARS).toString()).slice(
          -KEPT_OUTPUT_CHARS,
        );
      });
    }
    child.on('error', (error) =>
      this.fail(new HermesError('not_runnable', `Cannot start the skill: ${error.message}`)),
    );
    child.on('exit', () => killChild(child));
    this.ended = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        const lastWords = this.lastOutput.replace(/^\s+at .*\n?/gm, '').trim();
        const cause = `The skill's process ended (${signal ?? `exit code ${code}`}). ${lastWords}`;
        this.failure ??= new HermesError('skill_failed', cause.trim());
        this.waiting?.reject(this.failure);
        resolve();
      });
    });
  }

  get alive(): boolean {
    return this.failure === undefined;
  }

  /** An error thrown by the handler leaves the process warm. An aborted request ends it. */
  async request(request: HostRequest, signal: AbortSignal): Promise<unknown> {
    if (this.failure) throw this.failure;
    signal.throwIfAborted();
    this.lastOutput = '';
    this.requests.write(`${JSON.stringify({ id: ++this.lastId, ...request })}\n`);
    return this.nextReply(signal);
  }

  memoryBytes(): Promise<number> {
    return memoryOfTree(this.child.pid ?? 0);
  }

  stop(): Promise<void> {
    this.fail(new HermesError('unavailable', 'The skill was stopped.'));
    return this.ended;
  }

  private async nextReply(signal: AbortSignal): Promise<unknown> {
    const abort = (): void => this.fail(signal.reason as Error);
    signal.addEventListener('abort', abort);
    try {
      return await new Promise((resolve, reject) => {
        this.waiting = { resolve, reject };
        if (signal.aborted) abort();
      });
    } finally {
      this.waiting = undefined;
      signal.removeEventListener('abort', abort);
    }
  }

  /** The request in flight is rejected once the process is gone. */
  private fail(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    killChild(this.child);
    for (const stream of this.child.stdio) stream?.destroy();
  }

  private readReplies(replies: Readable): void {
    let chunks: Buffer[] = [];
    let bytes = 0;
    replies.on('error', () => {});
    replies.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_OUTPUT_BYTES) return this.fail(tooMuchOutput());
      // Only one reply is ever due, so it ends where the data ends.
      if (chunk.at(-1) !== 0x0a) return;
      const line = Buffer.concat(chunks).toString();
      [chunks, bytes] = [[], 0];
      this.takeReply(line);
    });
  }

  private takeReply(line: string): void {
    let reply: { id?: unknown; result?: unknown; error?: unknown } | null = null;
    try {
      reply = parseKeepingDigits(line) as typeof reply;
    } catch {
      // Refused below, like a reply that nobody asked for.
    }
    const { id, result, error } = reply ?? ({} as Record<string, unknown>);
    if (!this.waiting || id !== this.lastId) {
      this.fail(new HermesError('skill_failed', "The skill wrote to the host protocol's channel."));
    } else if (typeof error === 'string') {
      this.waiting.reject(new HermesError('skill_failed', error.slice(0, MAX_ERROR_CHARS)));
    } else this.waiting.resolve(result ?? null);
  }
}
