import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { LOCAL_ADMIN, resultsAsText, submitBatch, type SubmitOptions } from '@hermes/gateway';
import { BatchService, type Batch, type Caller } from '@hermes/proto';
import { createClient, type Client } from '@hermes/rpc';
import { scratchFolder } from '@hermes/testing';
import { onTestFinished, vi } from 'vitest';
import type { Agent } from './harness.js';

type Args = Record<string, unknown>;

export interface Endpoint {
  /** A folder with the `http` skills `read`, `write` and `destructive`, which post here. */
  skills: string[];
  calls: Args[];
}

/** `answer` returns the status to reply with, and the reply is the arguments. */
export async function startEndpoint(
  answer: (args: Args, calls: Args[]) => number | Promise<number> = () => 200,
): Promise<Endpoint> {
  const calls: Args[] = [];
  const server = createServer((request, response) => {
    void (json(request) as Promise<Args>).then(async (args) => {
      calls.push(args);
      response.writeHead(await answer(args, calls)).end(JSON.stringify(args));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const http = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const properties = { n: { type: 'number' }, full_name: { type: 'string' }, tags: { type: 'array' } };
  const files = ['read', 'write', 'destructive'].map((name): [string, string] => [
    `${name}/skill.yaml`,
    JSON.stringify({
      name,
      description: `The ${name} skill.`,
      effect: name,
      parameters: { type: 'object', properties },
      run: { http },
    }),
  ]);
  return { skills: [scratchFolder(Object.fromEntries(files))], calls };
}

export interface Result {
  line: number;
  custom_id: string | null;
  status: string;
  attempts: number;
  result: unknown;
  error: { code: string; message: string } | null;
}

export interface BatchUser {
  batches: Client<typeof BatchService>;
  call: { caller: Caller };
  submit(input: object[] | string, options?: SubmitOptions): Promise<string>;
  until(id: string, test: (batch: Batch) => unknown): Promise<Batch>;
  /** Waits for the batch to end. */
  results(id: string): Promise<Result[]>;
}

export function batchUser({ transport }: Agent, caller = LOCAL_ADMIN): BatchUser {
  const to = { batches: createClient(BatchService, transport), call: { caller } };
  const until: BatchUser['until'] = (id, test) =>
    vi.waitUntil(
      async () => {
        const { batch } = await to.batches.getBatch({ id }, to.call);
        return batch && test(batch) ? batch : undefined;
      },
      { timeout: 25_000, interval: 20 },
    );
  return {
    ...to,
    until,
    async submit(input, options = {}) {
      const text = typeof input === 'string' ? input : input.map((line) => JSON.stringify(line)).join('\n');
      return (await submitBatch(to, Readable.from([Buffer.from(text)]), options)).batch.id;
    },
    async results(id) {
      await until(id, ({ finishedAt }) => finishedAt);
      const results: Result[] = [];
      for await (const page of resultsAsText(to.batches.getResults({ id }, to.call), 'jsonl'))
        results.push(
          ...page
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line) as Result),
        );
      return results;
    },
  };
}

export const callsTo = (skill: string, count: number): object[] =>
  Array.from({ length: count }, (_, n) => ({ skill, arguments: { n } }));
