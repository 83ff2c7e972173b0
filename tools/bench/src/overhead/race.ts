import { fork, type ChildProcess, type ForkOptions } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mean, percentile, round } from '../benchmark.js';
import { ANSWER, RESULT, type Task } from '../context/tool-set.js';
import { installApart } from '../install-apart.js';
import type { Reply } from './instant-model.js';

const PEERS = {
  openai: '6.49.0',
  '@openai/agents': '0.20.0',
  ai: '7.1.5',
  '@ai-sdk/openai': '4.0.133',
  '@langchain/langgraph': '1.7.5',
  '@langchain/core': '1.5.1',
  '@langchain/openai': '1.5.8',
  '@mastra/core': '1.85.0',
  zod: '4.6.7',
};
const QUIET = { MASTRA_TELEMETRY_DISABLED: '1', LANGSMITH_TRACING: 'false', DO_NOT_TRACK: '1' };
/** In each round, every side in its turn runs for about `BLOCK_MS`. */
const [WARM_UP_ROUNDS, ROUNDS, BLOCK_MS] = [20, 7, 1000];
/** V8 optimizes code by how often it has run, so sides warm up by the same count, as far as their time allows. */
const WARM_UP_TURNS_A_ROUND = 100;

export interface Side {
  name: string;
  /** A file in `programs/`, and what it is started with. */
  settings: { program: string } & Record<string, unknown>;
  /** What the model calls before it answers. */
  calls: (task: Task) => { name: string; arguments: object; needs: string }[];
}

export interface Timing {
  medianMs: number;
  meanMs: number;
  kilobytesSent: number;
}

export interface Track {
  /** The instant model's. */
  url: string;
  /** Deleted at the end. */
  folder: string;
  race(sides: Side[], tasks: Task[]): Promise<Record<string, Timing>>;
}

/** Starts the instant model, for sides that each run in a process of their own. */
export async function withTrack<T>(work: (track: Track) => Promise<T>): Promise<T> {
  const home = await installApart('overhead', PEERS);
  cpSync(join(import.meta.dirname, 'programs'), home, { recursive: true });
  const folder = mkdtempSync(join(tmpdir(), 'hsr-overhead-'));
  const children: ChildProcess[] = [];
  function start(program: string, options: ForkOptions = {}): ChildProcess {
    const env = { ...process.env, ...QUIET };
    children.push(fork(program, { env, stdio: ['ignore', 2, 2, 'ipc'], ...options }));
    return children.at(-1) as ChildProcess;
  }
  try {
    const model = start(join(import.meta.dirname, 'instant-model.ts'));
    const { url } = await ask<{ url: string }>(model);
    return await work({
      url,
      folder,
      async race(sides, tasks) {
        const runners = new Map<Side, ChildProcess>();
        for (const side of sides) {
          runners.set(side, start(join(home, 'side.mjs'), { cwd: folder, execArgv: [] }));
          await ask(runners.get(side) as ChildProcess, { url, result: RESULT, ...side.settings });
        }
        return interleave(model, runners, tasks);
      },
    });
  } finally {
    const running = children.filter(({ connected }) => connected);
    await Promise.all(running.map((child) => (child.disconnect(), once(child, 'exit'))));
    rmSync(folder, { recursive: true });
  }
}

async function interleave(
  model: ChildProcess,
  runners: Map<Side, ChildProcess>,
  tasks: Task[],
): Promise<Record<string, Timing>> {
  let played = 0;
  async function block(
    side: Side,
    runner: ChildProcess,
    turns: number,
  ): Promise<{ times: number[]; bytes: number }> {
    const [requests, replies] = [[] as object[], [] as Reply[]];
    for (let i = 0; i < turns; i++, played++) {
      const [task, ...others] = [0, 1, 2].map((ahead) => tasks[(played + ahead) % tasks.length]) as [
        Task,
        ...Task[],
      ];
      // The skills recur, but no two requests are alike.
      requests.push({
        text: `${task.text} (Ticket ${played}.)`,
        fitting: [task, ...others].map(({ tool }) => tool.name),
      });
      for (const { needs, name, arguments: args } of side.calls(task))
        replies.push({ needs, call: { name, arguments: JSON.stringify(args) } });
      replies.push({ needs: RESULT.id, text: ANSWER });
    }
    await ask(model, { replies });
    const { times, answers } = await ask<{ times: number[]; answers: string[] }>(runner, { requests });
    const { bytes, unused } = await ask<{ bytes: number; unused: number }>(model, { replies: [] });
    const wrong = answers.find((answer) => answer !== ANSWER);
    if (unused > 0 || wrong !== undefined) throw new Error(`${side.name} left the script: ${wrong}`);
    return { times, bytes };
  }

  const records = [...runners].map(([side, runner]) => ({
    side,
    runner,
    turns: tasks.length,
    times: [] as number[],
    bytes: 0,
  }));
  for (let number = -WARM_UP_ROUNDS; number < ROUNDS; number++) {
    const most = number < 0 ? WARM_UP_TURNS_A_ROUND : Infinity;
    for (const record of records) {
      const { times, bytes } = await block(record.side, record.runner, Math.min(record.turns, most));
      record.turns = Math.ceil(BLOCK_MS / percentile(times, 0.5));
      if (number < 0) continue;
      record.times.push(...times);
      record.bytes += bytes;
    }
  }
  const timings = records.map(({ side, times, bytes }): [string, Timing] => [
    side.name,
    {
      medianMs: round(percentile(times, 0.5), 2),
      meanMs: round(mean(times), 2),
      kilobytesSent: round(bytes / times.length / 1000, 1),
    },
  ]);
  for (const [name, { medianMs, meanMs, kilobytesSent }] of timings)
    console.error(`${name.padEnd(20)} median ${medianMs} ms, mean ${meanMs} ms, ${kilobytesSent} KB sent`);
  return Object.fromEntries(timings);
}

/** Sends a message, if there is one, and waits for the next that comes back. */
function ask<Answer>(child: ChildProcess, message?: object): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const died = (): void => reject(new Error('A side ended early; its error is above.'));
    child
      .once('exit', died)
      .once('message', (answer) => (child.off('exit', died), resolve(answer as Answer)));
    if (message) child.send(message);
  });
}
