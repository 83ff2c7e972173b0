import type { IncomingMessage, RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';
import { HermesError, messageOf, toHermesError, type ErrorJson } from '@hermes/errors';
import type { Transport } from './client.js';

// How the CLI reaches a gateway: one POST with the encoded request, answered by frames of a kind byte,
// four bytes of length and a payload. The last frame is END or FAILURE, so a cut stream is noticed.
const [MESSAGE, FAILURE, END] = [0, 1, 2];
const HEADER_BYTES = 5;

export const RPC_CONTENT_TYPE = 'application/x-protobuf';

function frame(kind: number, payload: Uint8Array): Buffer {
  const header = Buffer.alloc(HEADER_BYTES, kind);
  header.writeUInt32BE(payload.length, 1);
  return Buffer.concat([header, payload]);
}

/** The gateway's side. */
export async function* framesOf(responses: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  try {
    for await (const response of responses) yield frame(MESSAGE, response);
    yield frame(END, new Uint8Array());
  } catch (error) {
    yield frame(FAILURE, Buffer.from(JSON.stringify({ error: toHermesError(error) })));
  }
}

/** The gateway takes the caller from the key, whatever the call says. */
export function httpTransport(url: string, apiKey: string | undefined): Transport {
  const always = { 'content-type': RPC_CONTENT_TYPE, ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  return async function* (method, body, { caller, signal }) {
    const headers = { ...always, 'x-trace-id': caller.traceId };
    try {
      const target = `${url.replace(/(\/v1)?\/*$/, '')}/rpc/${method.parent.typeName}/${method.name}`;
      const response = await post(target, body, { headers, signal });
      if (response.statusCode !== 200 || response.headers['content-type'] !== RPC_CONTENT_TYPE) {
        throw failureIn(
          await text(response),
          `${url} answered ${response.statusCode}, and may not be a Hermes gateway.`,
        );
      }
      for await (const { kind, payload } of readFrames(response)) {
        if (kind === END) return;
        if (kind === FAILURE) throw failureIn(payload.toString(), 'The gateway failed.');
        yield payload;
      }
      throw new Error('the connection was cut');
    } catch (error) {
      if (error instanceof HermesError) throw error;
      throw new HermesError(
        'unavailable',
        `Cannot reach ${url}: ${messageOf(error) || (error as NodeJS.ErrnoException).code}`,
      );
    }
  };
}

/** Not `fetch`, which adds a quarter of a second to a short command, and gives up on a long silent turn. */
async function post(url: string, body: Uint8Array, options: RequestOptions): Promise<IncomingMessage> {
  const { request } = await (url.startsWith('https:') ? import('node:https') : import('node:http'));
  return new Promise((resolve, reject) =>
    request(url, { ...options, method: 'POST' }, resolve)
      .on('error', reject)
      .end(body),
  );
}

async function* readFrames(
  body: AsyncIterable<Uint8Array>,
): AsyncGenerator<{ kind: number; payload: Buffer }> {
  let chunks: Uint8Array[] = [];
  let [held, wanted] = [0, HEADER_BYTES];
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((held += chunk.length) < wanted) continue;
    let bytes = Buffer.concat(chunks);
    const sizeOfNext = (): number => HEADER_BYTES + (bytes.length < HEADER_BYTES ? 0 : bytes.readUInt32BE(1));
    for (wanted = sizeOfNext(); bytes.length >= wanted; wanted = sizeOfNext()) {
      yield { kind: bytes.readUInt8(0), payload: bytes.subarray(HEADER_BYTES, wanted) };
      bytes = bytes.subarray(wanted);
    }
    [chunks, held] = [[bytes], bytes.length];
  }
}

function failureIn(json: string, otherwise: string): HermesError {
  try {
    return HermesError.fromJson((JSON.parse(json) as { error: ErrorJson }).error);
  } catch {
    return new HermesError('unavailable', otherwise);
  }
}
