import type { EventEmitter } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import type { Chunk } from './reply-builder.js';

const MOST_REDIRECTS = 5;
/** Closes a stream. Some servers give no other sign that the reply is whole. */
export const DONE = '[DONE]';

export type Reply = Dispatcher.ResponseData;
/** Throws the client's `APIError` if the server refuses. An `abort` event on `connection` hangs up. */
export type Post = (body: object, connection: EventEmitter) => Promise<Reply>;

/**
 * OpenAI's client gives the URL, the headers and the errors, but does not send: its fetch and web streams
 * took as long as all the rest of a turn.
 */
export async function connectToServer(baseURL: string, apiKey: string | undefined): Promise<Post> {
  const [{ OpenAI, APIError }, undici] = await Promise.all([import('openai'), import('undici')]);
  // The client insists on a key; a local server needs none, and is sent none.
  const client = new OpenAI({
    baseURL,
    apiKey: apiKey ?? 'none',
    defaultHeaders: apiKey ? {} : { Authorization: null },
  });
  const { url, req } = await client.buildRequest({ method: 'post', path: '/chat/completions', body: {} });
  const { origin, pathname, search } = new URL(url);
  const request = {
    origin,
    path: pathname + search,
    method: 'POST',
    headers: Object.fromEntries(req.headers),
  };
  // The caller times silences itself.
  const Agent = process.env.NODE_USE_ENV_PROXY === '1' ? undici.EnvHttpProxyAgent : undici.Agent;
  const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 }).compose(
    undici.interceptors.redirect({ maxRedirections: MOST_REDIRECTS }),
  );

  return async (body, connection) => {
    const reply = await agent.request({ ...request, body: JSON.stringify(body), signal: connection });
    if (reply.statusCode < 300) return reply;
    const text = await reply.body.text();
    const headers = new Headers(Object.entries(reply.headers).map(([name, value]) => [name, String(value)]));
    throw APIError.generate(reply.statusCode, objectIn(text), text, headers);
  };
}

/** Yields the chunks that came together; a reply that is not streamed is one chunk. */
export async function* chunksOf({ headers, body }: Reply): AsyncGenerator<Iterable<Chunk | typeof DONE>> {
  if (headers['content-type']?.includes('application/json')) return yield [chunkOf(await body.text())];
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(data) });
  const decoder = new StringDecoder();
  // One at a time, so that what came before an error is not lost with it.
  function* parsed(text: string): Generator<Chunk | typeof DONE> {
    parser.feed(text);
    for (const data of events.splice(0)) if (data) yield data.startsWith(DONE) ? DONE : chunkOf(data);
  }
  for await (const bytes of body) yield parsed(decoder.write(bytes as Buffer));
  // Some servers leave the last event open.
  yield parsed('\n\n');
}

function chunkOf(json: string): Chunk {
  const chunk = (JSON.parse(json) ?? {}) as Chunk & { error?: { message?: unknown; code?: unknown } };
  if (!chunk.error) return chunk;
  const { message, code } = chunk.error;
  throw Object.assign(new Error(typeof message === 'string' ? message : JSON.stringify(chunk.error)), {
    code,
  });
}

function objectIn(text: string): object | undefined {
  try {
    return JSON.parse(text) as object;
  } catch {
    return undefined;
  }
}
