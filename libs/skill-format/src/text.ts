import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { TextDecoder } from 'node:util';
import { HermesError, messageOf } from '@hermes/errors';

export const NOT_UTF8 = 'some characters could not be read; save the file as UTF-8';

const MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8' };

/** A byte order mark names the encoding. None is guessed: in a short file they cannot be told apart. */
export function decoderFor(start: Uint8Array, unmarked = 'utf-8'): TextDecoder {
  return new TextDecoder(MARKS[Buffer.from(start.subarray(0, 2)).toString('hex')] ?? unmarked);
}

/** Text as editors save it, with `\n` line ends. `lossy` says that some bytes were not valid. */
export function decodeText(bytes: Uint8Array): { text: string; lossy: boolean } {
  const decoder = decoderFor(bytes);
  const text = decoder.decode(bytes).replace(/\r\n?/g, '\n');
  return { text, lossy: (decoder.encoding === 'utf-8' && !isUtf8(bytes)) || text.includes('\0') };
}

/** For a file that is of no use unless all of it is read. "-" is standard input. */
export function readTextFile(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file === '-' ? 0 : file);
  } catch (error) {
    throw new HermesError('not_found', `Cannot read ${file}: ${messageOf(error)}`);
  }
  const { text, lossy } = decodeText(bytes);
  if (lossy) throw new HermesError('invalid_request', `${file}:${firstLossyLine(text)}: ${NOT_UTF8}`);
  return text;
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** The line of the first character that `decodeText` could not read. */
export function firstLossyLine(text: string): number {
  return lineAt(text, text.replaceAll('\0', '\ufffd').indexOf('\ufffd'));
}

/** Without the code fence that a file copied from a chat has around it. Lines keep their numbers. */
export function unfenced(text: string): string {
  const [opening, above = ''] = /^(\s*)`{3,}\w*[ \t]*$/my.exec(text) ?? [];
  if (opening === undefined) return text;
  const rest = text.slice(opening.length).trimEnd();
  const lastLine = rest.lastIndexOf('\n') + 1;
  return above + (/^`{3,}$/.test(rest.slice(lastLine)) ? rest.slice(0, lastLine) : rest);
}

/**
 * With plain spaces where YAML needs them. A web page gives no-break ones, which would turn nested keys
 * into top-level ones. Tabs are as good, unless spaces indent other lines: then their width is unknown.
 */
export function withPlainIndents(yaml: string): string {
  if (!/[\t\u00a0\u3000]/.test(yaml)) return yaml;
  const spaced = yaml.replace(/^[\t \u00a0\u3000]*(?:-[ \u00a0])?(?:[\w-]+:\u00a0)?/gm, (start) =>
    start.replaceAll('\u00a0', ' ').replaceAll('\u3000', '  '),
  );
  return /^ +[^\s#]/m.test(spaced) ? spaced : spaced.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length));
}
