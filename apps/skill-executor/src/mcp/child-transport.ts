import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '@hermes/errors';
import {
  ReadBuffer,
  serializeMessage,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import type { StdioServerParameters } from '@modelcontextprotocol/client/stdio';

/** Reads a process group's number, and ends that group when its input closes: that is, when we die, however we do. */
const WATCHDOG = 'read group || exit; read _; kill -TERM -$group || exit; sleep 1; kill -KILL -$group';
/** For a server to leave by itself: once after its input closes, and once after SIGTERM. */
const GRACE_MS = 500;
/** Lines in a row that are no message. Some servers log there, but parsing a flood would starve the others. */
const MAX_JUNK_LINES = 10_000;

/**
 * MCP over a child's standard streams. The SDK's own transport signals only the first process, which for
 * `npx` or `uvx` is not the server, and nothing if we are killed. This one ends the whole group in both cases.
 */
export class ChildTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly stderr = new PassThrough();
  private child?: ChildProcessWithoutNullStreams;
  private stop = (): Promise<void> => Promise.resolve();
  private junkLines = 0;
  private closed?: Promise<void>;

  constructor(private readonly launch: StdioServerParameters) {}

  get pid(): number | null {
    return this.child?.pid ?? null;
  }

  async start(): Promise<void> {
    const { command, args = [], env, cwd, maxBufferSize } = this.launch;
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG], {
      env: { PATH: process.env.PATH },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    this.stop = async () => void watchdog.kill('SIGKILL');
    for (const emitter of [watchdog, watchdog.stdin])
      emitter.on('error', (error: Error) => this.onerror?.(error));

    const child = (this.child = spawn(command, args, { env, cwd, detached: true }));
    const group = child.pid;
    if (group === undefined) throw (await once(child, 'error'))[0];
    watchdog.stdin.write(`${group}\n`);
    // Not 'close', which a process that the server left behind could put off for ever.
    const exited = new Promise((resolve) => child.once('exit', resolve));
    const drained = new Promise((resolve) => child.once('close', resolve));
    this.stop = async () => {
      child.stdin.end();
      for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
        await Promise.race([drained, setTimeout(GRACE_MS, undefined, { ref: false })]);
        signalGroup(group, signal);
      }
      await exited;
      watchdog.kill('SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
    };
    void exited.then(() => this.close());

    const buffer = new ReadBuffer({ maxBufferSize });
    child.stdout.on('data', (chunk: Buffer) => this.read(buffer, chunk));
    child.stderr.pipe(this.stderr, { end: false });
    for (const emitter of [child, child.stdin]) emitter.on('error', (error: Error) => this.onerror?.(error));
  }

  send(message: JSONRPCMessage): Promise<void> {
    // A write that fails means that the child has gone, which `onclose` reports.
    return new Promise((resolve) => this.child?.stdin.write(serializeMessage(message), () => resolve()));
  }

  close(): Promise<void> {
    return (this.closed ??= this.stop().then(() => this.onclose?.()));
  }

  private read(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      if (this.junkLines > MAX_JUNK_LINES) throw new Error('Its output is not MCP.');
      buffer.append(chunk);
    } catch (error) {
      this.stderr.write(`\n${messageOf(error)}`);
      this.child?.stdout.destroy();
      return void this.close();
    }
    for (let at = chunk.indexOf('\n'); at >= 0; at = chunk.indexOf('\n', at + 1)) this.junkLines++;
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.junkLines = 0;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error); // A line that is no message, such as a log on the wrong stream.
      }
    }
  }
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal);
  } catch {
    // Nobody is left in it.
  }
}
