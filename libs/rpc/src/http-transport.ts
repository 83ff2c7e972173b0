import { HermesError, messageOf, toHermesError, type ErrorCode } from '@hermes/errors';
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
    const { code, message } = toHermesError(error);
    yield frame(FAILURE, Buffer.from(JSON.stringify({ error: { code, message } })));
  }
}

/** The gateway takes the caller from the key, whatever the call says. */
export function httpTransport(url: string, apiKey: string | undefined): Transport {
  const headers = { 'content-type': RPC_CONTENT_TYPE, ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  return async function* (method, body, { signal }) {
    try {
      const target = `${url.replace(/(\/v1)?\/*$/, '')}/rpc/${method.parent.typeName}/${method.name}`;
      const response = await fetch(target, { method: 'POST', headers, body, signal });
      if (!response.ok || response.headers.get('content-type') !== RPC_CONTENT_TYPE) {
        throw failureIn(
          await response.text(),
          `${url} answered ${response.status}, and may not be a Hermes gateway.`,
        );
      }
      for await (const { kind, payload } of readFrames(response.body as AsyncIterable<Uint8Array>)) {
        if (kind === END) return;
        if (kind === FAILURE) throw failureIn(payload.toString(), 'The gateway failed.');
        yield payload;
      }
      throw new Error('the connection was cut');
    } catch (error) {
      if (error instanceof HermesError) throw error;
      throw new HermesError(
        'unavailable',
        `Cannot reach ${url}: ${messageOf((error as Error).cause ?? error)}`,
      );
    }
  };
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
    const { code, message } = (JSON.parse(json) as { error: { code: ErrorCode; message: string } }).error;
    return new HermesError(code, message.trim());
  } catch {
    return new HermesError('unavailable', otherwise);
  }
}
