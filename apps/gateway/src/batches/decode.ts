import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { HermesError } from '@hermes/errors';

/** Enough to hold a header, whatever is above it. */
const HEAD_CHARS = 64 * 1024;
const PIECE_BYTES = 64 * 1024;

export interface Text {
  /** How it begins. */
  head: string;
  /** All of it, with `\n` line ends. */
  pieces: AsyncIterable<string>;
}

/** Text as people save it: UTF-8, UTF-16 with its mark, or else what Excel on Windows calls plain CSV. */
export async function readText(
  bytes: AsyncIterable<Uint8Array>,
  notify: (text: string) => void,
): Promise<Text> {
  const rest = withPlainLineEnds(decode(bytes, notify));
  let head = '';
  while (head.length < HEAD_CHARS) {
    const next = await rest.next();
    if (next.done) break;
    head += next.value;
  }
  if (head.includes('\0')) {
    throw new HermesError(
      'invalid_request',
      'The input is not text. Save it as JSON Lines or CSV, in UTF-8.',
    );
  }
  async function* pieces(): AsyncGenerator<string> {
    yield head;
    yield* rest;
  }
  return { head, pieces: pieces() };
}

async function* decode(
  bytes: AsyncIterable<Uint8Array>,
  notify: (text: string) => void,
): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  // The first piece that is not ASCII settles the encoding. With the next, as it may end within a character.
  let undecided = Buffer.alloc(0);
  const decide = (ended: boolean): string => {
    const encoding = encodingOf(undecided, ended);
    if (encoding === 'windows-1252') notify('The input is not UTF-8, and was read as Windows-1252.');
    decoder = new TextDecoder(encoding);
    // Without `stream`, Node 20 reads Windows-1252 as Latin-1.
    return decoder.decode(undecided, { stream: true });
  };
  for await (const piece of bytes) {
    if (decoder) yield decoder.decode(piece, { stream: true });
    else if (undecided.length === 0 && isAscii(piece)) yield Buffer.from(piece).toString('latin1');
    else if ((undecided = Buffer.concat([undecided, piece])).length > PIECE_BYTES) yield decide(false);
  }
  if (!decoder) yield decide(true);
  yield decoder?.decode() ?? '';
}

function encodingOf(bytes: Buffer, ended: boolean): string {
  const mark = bytes.subarray(0, 3).toString('hex');
  if (mark.startsWith('fffe')) return 'utf-16le';
  if (mark.startsWith('feff')) return 'utf-16be';
  const text = new TextDecoder().decode(bytes, { stream: !ended });
  const [broken, sound] = [/\ufffd/g, /[\u0080-\ufffc]/g].map((kind) => text.match(kind)?.length ?? 0);
  // UTF-8 with a damaged spot is still UTF-8, and that line is refused.
  return mark === 'efbbbf' || (sound ?? 0) >= (broken ?? 0) ? 'utf-8' : 'windows-1252';
}

async function* withPlainLineEnds(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let afterReturn = false;
  for await (const piece of pieces) {
    if (piece === '') continue;
    yield (afterReturn && piece.startsWith('\n') ? piece.slice(1) : piece).replace(/\r\n?/g, '\n');
    afterReturn = piece.endsWith('\r');
  }
}
