import type { Readable } from 'node:stream';
import type { Launch, Runner } from './runner.js';
import { MAX_OUTPUT_BYTES, SkillProcess, tooMuchOutput } from './skill-process.js';

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end in a sandbox of its own, which ends with it. */
export async function runCommand(
  runner: Runner,
  argv: string[],
  { launch, input, signal }: { launch: Launch; input?: string; signal: AbortSignal },
): Promise<CommandResult> {
  signal.throwIfAborted();
  const running = new SkillProcess(runner, argv, launch, 'command');
  const gather = (stream: Readable | null): Buffer[] => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    stream?.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_OUTPUT_BYTES) running.stop(tooMuchOutput());
      else chunks.push(chunk);
    });
    return chunks;
  };
  const [stdout, stderr] = [gather(running.child.stdout), gather(running.child.stderr)];
  const abort = (): void => running.stop(signal.reason as Error);

  signal.addEventListener('abort', abort);
  running.child.stdin?.end(input);
  const status = await running.ended;
  signal.removeEventListener('abort', abort);
  if (running.failure) throw running.failure;
  const text = (chunks: Buffer[]): string => Buffer.concat(chunks).toString();
  return { exitCode: typeof status === 'number' ? status : 137, stdout: text(stdout), stderr: text(stderr) };
}
