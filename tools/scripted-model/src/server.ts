import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface SeenRequest {
  messages: { role: string; content: string | null; tool_call_id?: string; tool_calls?: { id: string }[] }[];
  tools: { function: { name: string } }[];
  authorization?: string;
}

/** An answer, tool calls, the exact deltas to stream, or a function that writes the response itself. */
export type Move =
  | string
  | { calls: { name: string; arguments: object | string }[] }
  | { deltas: object[] }
  | ((response: ServerResponse) => void);

export interface ScriptedModel {
  requests: SeenRequest[];
  /** What attaches the runtime to it. */
  env: { HERMES_MODEL_BASE_URL: string; HERMES_MODEL_NAME: string };
  close(): Promise<void>;
}

export const callTool = (name: string, args: object | string): Move => ({
  calls: [{ name, arguments: args }],
});
export const runSkill = (skill: string, args: object = {}): Move =>
  callTool('run_skill', { skill, arguments: args });
/** One reply with a `run_skill` call for each step. */
export const runPlan = (...steps: object[]): Move => ({
  calls: steps.map((step) => ({ name: 'run_skill', arguments: step })),
});

/**
 * An OpenAI-compatible server on loopback that plays a script, for tests and benchmarks. It refuses
 * what strict providers refuse, so every test also checks that the prompt was well formed.
 */
export async function startScriptedModel(
  script: Move[] | ((request: SeenRequest) => Move | Promise<Move>),
): Promise<ScriptedModel> {
  const requests: SeenRequest[] = [];
  const server = createServer((incoming, response) => {
    const answer = async (): Promise<void> => {
      const request = {
        ...((await json(incoming)) as SeenRequest),
        authorization: incoming.headers.authorization,
      };
      requests.push(request);
      checkPrompt(request);
      const move = Array.isArray(script) ? script[requests.length - 1] : await script(request);
      if (move === undefined) throw new Error('The script has run out.');
      if (typeof move === 'function') move(response);
      else stream(response, deltasOf(move, requests.length));
    };
    answer().catch((error: Error) => {
      response
        .writeHead(400, { 'content-type': 'application/json' })
        .end(JSON.stringify({ error: { message: error.message } }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    requests,
    env: {
      HERMES_MODEL_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
      HERMES_MODEL_NAME: 'scripted',
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

function checkPrompt({ messages }: SeenRequest): void {
  let due: string[] = [];
  for (const [i, { role, tool_calls: calls, tool_call_id: id }] of messages.entries()) {
    if (role === 'system' && i > 0) throw new Error('A system message must come first.');
    if (role === 'tool' ? id !== due.shift() : due.length > 0)
      throw new Error('Each tool call needs its own reply, in order.');
    if (calls) due = calls.map((call) => call.id);
  }
  if (due.length > 0) throw new Error('A tool call has no reply.');
}

function deltasOf(move: Exclude<Move, (response: ServerResponse) => void>, step: number): object[] {
  if (typeof move === 'string') return move.split(/(?<= )/).map((content) => ({ content }));
  if ('deltas' in move) return move.deltas;
  return move.calls.flatMap(({ name, arguments: args }, index) => {
    const text = typeof args === 'string' ? args : JSON.stringify(args);
    return [
      {
        tool_calls: [
          {
            index,
            id: `call_${step}_${index}`,
            type: 'function',
            function: { name, arguments: text.slice(0, 5) },
          },
        ],
      },
      { tool_calls: [{ index, function: { arguments: text.slice(5) } }] },
    ];
  });
}

function stream(response: ServerResponse, deltas: object[]): void {
  const reason = deltas.some((delta) => 'tool_calls' in delta) ? 'tool_calls' : 'stop';
  const choices = [
    ...deltas.map((delta) => ({ index: 0, delta })),
    { index: 0, delta: {}, finish_reason: reason },
  ];
  const events = choices.map((choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(`${events.join('')}data: [DONE]\n\n`);
}
