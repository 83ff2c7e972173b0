import type { TextDecoder } from 'node:util';
import { HermesError } from '@hermes/errors';
import { decoderFor } from '@hermes/skill-format';

/** Enough to hold a header, whatever is above it. */
const HEAD_CHARS = 64 * 1024;
const MARK_BYTES = 2;

export interface Text {
  /** How it begins. */
  head: string;
  /** All of it, with `\n` line ends. */
  pieces: AsyncIterable<string>;
}

/** `encoding` is that of input with no byte order mark. */
export async function readText(bytes: AsyncIterable<Uint8Array>, encoding?: string): Promise<Text> {
  const rest = withPlainLineEnds(decode(bytes, encoding));
  let head = '';
  while (head.length < HEAD_CHARS) {
    const next = await rest.next();
    if (next.done) break;
    head += next.value;
  }
  if (head.includes('\0')) {
    const line = head.slice(0, head.indexOf('\0')).split('\n').length;
    throw new HermesError(
      'invalid_request',
      `The input is not text: line ${line} holds a NUL. Save it as JSON Lines or CSV, in UTF-8.`,
    );
  }
  async function* pieces(): AsyncGenerator<string> {
    yield head;
    yield* rest;
  }
  return { head, pieces: pieces() };
}

async function* decode(bytes: AsyncIterable<Uint8Array>, encoding?: string): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  let waiting = Buffer.alloc(0);
  try {
    decoderFor(waiting, encoding);
  } catch {
    throw new HermesError('invalid_request', `"${encoding}" is not an encoding. Try windows-1252 or gbk.`);
  }
  for await (const piece of bytes) {
    waiting = Buffer.concat([waiting, piece]);
    if (waiting.length < MARK_BYTES) continue;
    yield (decoder ??= decoderFor(waiting, encoding)).decode(waiting, { stream: true });
    waiting = Buffer.alloc(0);
  }
  yield (decoder ?? decoderFor(waiting, encoding)).decode(waiting);
}

async function* withPlainLineEnds(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let afterReturn = false;
  for await (const piece of pieces) {
    if (piece === '') continue;
    yield (afterReturn && piece.startsWith('\n') ? piece.slice(1) : piece).replace(/\r\n?/g, '\n');
    afterReturn = piece.endsWith('\r');
  }
}
