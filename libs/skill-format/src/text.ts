import { isUtf8 } from 'node:buffer';

/** Text as editors save it, with `\n` line ends. `lossy` says that some bytes were not valid. */
export function decodeText(bytes: Uint8Array): { text: string; lossy: boolean } {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
  return { text, lossy: (encoding === 'utf-8' && !isUtf8(bytes)) || text.includes('\0') };
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

export const NOT_UTF8 = 'some characters could not be read; save the file as UTF-8';

/** The line of the first character that `decodeText` could not read. */
export function firstLossyLine(text: string): number {
  return lineAt(text, text.replaceAll('\0', '\ufffd').indexOf('\ufffd'));
}
