import { messageOf } from '@hermes/errors';
import JSON5 from 'json5';
import { lineAt, NOT_UTF8, unfenced } from './text.js';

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
  for (const { 0: escape, index } of text.matchAll(/\\./g)) {
    if (!/["'\\/bfnrtu]/.test(escape.slice(1)))
      throw new JsonError(lineAt(text, index), `${escape} is no escape; write each backslash twice`);
  }
  try {
    return JSON5.parse(text, (key, value: unknown) => {
      // It would turn into null when it is passed on.
      if (typeof value === 'number' && !Number.isFinite(value))
        throw new Error(`"${key}" is ${value}; write a number, or leave it out`);
      return value;
    });
  } catch (error) {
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
export function splitJson(text: string, listKey = ''): { json: string; line: number }[] {
  const lines = text.split('\n');
  const filled = lines
    .map((json, i) => ({ json: json.trim(), line: i + 1 }))
    .filter((e) => !isFiller(e.json));
  const first = filled[0]?.json ?? '';
  const oneDocument =
    /^(\[|\/\*)/.test(first) || (first.startsWith('{') && (!filled[1] || !first.endsWith('}')));
  const eachLine = (): typeof filled =>
    filled
      .filter(({ json }) => json !== '[' && json !== ']')
      .map((entry) => (entry.json.endsWith(',') ? { ...entry, json: entry.json.slice(0, -1) } : entry));
  if (!oneDocument) return eachLine();

  let document: unknown;
  try {
    document = parseJson(text);
  } catch (error) {
    // JSON Lines whose first line is the broken one: the others still load.
    if (lines.some((line) => /^\{.*\},?\s*$/.test(line))) return eachLine();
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
