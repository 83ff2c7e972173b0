import { messageOf } from '@hermes/errors';
import JSON5 from 'json5';
import { lineAt, NOT_UTF8, unfenced } from './text.js';

const NOT_FINITE = /[:[,]\s*[+-]?(NaN|Infinity)\b/;
const STRING_OR_COMMENT =
  /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?|\/\/.*|\/\*[^]*?(?:\*\/|$)/g;

interface Entry {
  json: string;
  line: number;
}

export class JsonError extends Error {
  constructor(
    readonly line: number,
    cause: string,
  ) {
    super(`not valid JSON: ${cause}`);
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** JSON as people edit it, with comments and trailing commas. Throws `JsonError`. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return parseEdited(unfenced(text));
  }
}

function parseEdited(text: string): unknown {
  if (text.includes('\0')) throw new JsonError(1, NOT_UTF8);
  // JSON5 would drop the backslash of C:\Users, or of a pattern's \d.
  const uncommented = text.replace(STRING_OR_COMMENT, (found) =>
    found[0] === '/' ? ' '.repeat(found.length) : found,
  );
  for (const { 0: escape, index } of uncommented.matchAll(/\\./g)) {
    if (!/["'\\/bfnrtu]/.test(escape.slice(1)))
      throw new JsonError(lineAt(text, index), `${escape} is no escape; write each backslash twice`);
  }
  try {
    return JSON5.parse(text, (key, value: unknown) => {
      // It would turn into null when it is passed on.
      if (typeof value === 'number' && !Number.isFinite(value))
        throw new JsonError(
          lineAt(text, text.search(NOT_FINITE)),
          `"${key}" is ${value}; write a number, or leave it out`,
        );
      return value;
    });
  } catch (error) {
    if (error instanceof JsonError) throw error;
    const cause = messageOf(error).replace(/^JSON5: (.*) at \d+:/, '$1 in column ');
    throw new JsonError((error as { lineNumber?: number }).lineNumber ?? 1, cause);
  }
}

/** Whether a trimmed line of JSON Lines holds no entry: it is empty, a comment or a code fence. */
export function isFiller(line: string): boolean {
  return line === '' || /^(#|\/\/|```)/.test(line);
}

/**
 * The entries of JSON Lines, or of one array, each with the line that it starts on. The array may stand
 * under `listKey`. A line of JSON Lines is not parsed, so that a bad one spoils no other. Throws `JsonError`.
 */
export function splitJson(text: string, listKey = ''): Entry[] {
  const filled = filledLines(text, 1);
  if (!isOneDocument(filled)) return asEntries(filled);

  let document: unknown;
  try {
    document = parseJson(text);
  } catch (error) {
    const cutOff = filled[0]?.json.startsWith('[') && !/\][,;]?$/.test(filled.at(-1)?.json ?? '');
    if (cutOff) throw error;
    // JSON Lines whose first line is the broken one: the others still load.
    if (text.split('\n').some((line) => /^\{.*\},?\s*$/.test(line))) return asEntries(filled);
    throw error;
  }
  const listed = isRecord(document) && !('name' in document) ? document[listKey] : document;
  if (!Array.isArray(listed)) return [{ json: JSON.stringify(document), line: filled[0]?.line ?? 1 }];
  const starts = objectLines(text, listed === document ? 1 : 2);
  return listed.map((entry, i) => ({
    json: JSON.stringify(entry),
    line: (starts.length === listed.length ? starts[i] : undefined) ?? i + 1,
  }));
}

/** `splitJson` of a text that comes in pieces of whole lines. JSON Lines are split a piece at a time. */
export function* splitJsonPieces(pieces: IterableIterator<string>, listKey: string): Generator<Entry> {
  let line = 1;
  for (const piece of pieces) {
    const filled = filledLines(piece, line);
    if (line === 1 && (filled.length < 2 || isOneDocument(filled)))
      return yield* splitJson([piece, ...pieces].join(''), listKey);
    yield* asEntries(filled);
    line += lineAt(piece, piece.length) - 1;
  }
}

function filledLines(text: string, firstLine: number): Entry[] {
  return text
    .split('\n')
    .map((json, i) => ({ json: json.trim(), line: firstLine + i }))
    .filter(({ json }) => !isFiller(json));
}

function isOneDocument(lines: Entry[]): boolean {
  const first = lines[0]?.json ?? '';
  return /^(\[|\/\*)/.test(first) || (first.startsWith('{') && (!lines[1] || !first.endsWith('}')));
}

function asEntries(lines: Entry[]): Entry[] {
  return lines
    .filter(({ json }) => json !== '[' && json !== ']')
    .map((entry) => (entry.json.endsWith(',') ? { ...entry, json: entry.json.slice(0, -1) } : entry));
}

/** The line on which each object at `depth` starts. */
function objectLines(json: string, depth: number): number[] {
  const starts: number[] = [];
  let [open, line] = [0, 1];
  for (const [token] of json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|\/\/.*|[[\]{}\n]/g)) {
    if (token === '\n') line++;
    else if (token === '}' || token === ']') open--;
    else if (token === '{' || token === '[') {
      if (token === '{' && open === depth) starts.push(line);
      open++;
    }
  }
  return starts;
}
