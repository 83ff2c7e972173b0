// A skill is packed alone, so each skill that reads text holds a copy of this module. A test keeps them the same.
import { readFileSync } from 'node:fs';

export const MAX_FILE_MB = 32;

/**
 * A file's lines, or nothing if it is not text. `lossy` says that some bytes were not valid.
 * @param {string} file
 * @param {string} [encoding] Of a file with no byte order mark.
 * @returns {{ lines: string[], lossy: boolean } | undefined}
 */
export function readLines(file, encoding = 'utf-8') {
  const bytes = readFileSync(file);
  const marked = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8' }[bytes.toString('hex', 0, 2)];
  const decoder = new TextDecoder(marked ?? encoding);
  // Without `stream`, Node 20 reads Windows-1252 as Latin-1, which has no € or curly quotes.
  const text = decoder.decode(bytes, { stream: true }) + decoder.decode();
  if (text.includes('\0')) return undefined;
  const lines = text.split(/\r\n?|\n/);
  if (lines.at(-1) === '') lines.pop();
  return { lines, lossy: text.includes('\ufffd') };
}
