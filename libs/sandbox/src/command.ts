import type { Readable } from 'node:stream';
import { HermesError } from '@hermes/errors';
import { killChild, type Launch, type Runner } from './runner.js';

/** For each of a command's two outputs, and for one reply of a handler. */
export const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export function tooMuchOutput(): HermesError {
  const limit = `${MAX_OUTPUT_BYTES / 2 ** 20} MiB`;
  return new HermesError('too_large', `The skill's output passed ${limit}. Write it to a file instead.`);
}

/** Runs a program to its end in a sandbox of its own, which ends with it. */
export function runCommand(
  runner: Runner,
  argv: string[],
  { launch, input, signal }: { launch: Launch; input?: string; signal: AbortSignal },
): Promise<CommandResult> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const child = runner.spawn(argv, launch, 'pipe');
    let failure: Error | undefined;
    const stop = (cause: Error): void => {
      failure ??= cause;
      killChild(child);
      // Without a sandbox, a process that left the group could hold the pipes open for ever.
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    const abort = (): void => stop(signal.reason as Error);
    const gather = (stream: Readable | null): Buffer[] => {
      const chunks: Buffer[] = [];
      let bytes = 0;
      stream?.on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes > MAX_OUTPUT_BYTES) stop(tooMuchOutput());
        else chunks.push(chunk);
      });
      return chunks;
    };
    const [stdout, stderr] = [gather(child.stdout), gather(child.stderr)];

    signal.addEventListener('abort', abort);
    child.stdin?.on('error', () => {}).end(input); // It need not read its input.
    child.on('error', (error) =>
      stop(new HermesError('not_runnable', `Cannot start ${argv[0]}: ${error.message}`)),
    );
    child.on('exit', () => killChild(child));
    child.on('close', (code) => {
      signal.removeEventListener('abort', abort);
      if (failure) return reject(failure);
      const text = (chunks: Buffer[]): string => Buffer.concat(chunks).toString();
      resolve({ exitCode: code ?? 137, stdout: text(stdout), stderr: text(stderr) });
    });
  });
}
