import JSON5 from 'json5';
import { isMap, isScalar, parseDocument, type Pair } from 'yaml';
import { isRecord } from './json.js';
import { MAX_ALIASES } from './limits.js';
import { lineAt, withPlainIndents } from './text.js';
import { SkillError } from './warning.js';
import { yamlProblem } from './yaml-limits.js';
import { keepDigitsAsWritten } from './yaml-numbers.js';

/** A manifest's top-level key, with the place that a warning about it should name. */
export interface Field {
  value: unknown;
  file: string;
  line: number;
}

export type Fields = Map<string, Field>;
export type Warn = (line: number, message: string) => void;

/** Keys whose value is prose, however much it looks like a number, a list or a comment. */
const PROSE_KEYS = new Set(['name', 'description', 'when_to_use']);
/** An indented `key: plain value` whose value has a colon of its own. */
const NESTED_COLON = /^( +[\w-]+: +)([^\s"'[{|>#].*: .*)$/gm;
const MIXED_INDENTS = 'this line is indented with a tab, and others with spaces; use spaces';
const KEY_LINE = /^(\w[\w .-]{0,200}?)[ \t]*[:：][ \t]*/u;

/**
 * Reads YAML the way its author meant it. If the whole does not parse, each top-level entry is read
 * alone, and one that still does not parse is taken as the text that was written.
 */
export function readYamlFields(yaml: string, at: { file: string; firstLine: number }, warn: Warn): Fields {
  const text = withPlainIndents(yaml);
  const problem = yamlProblem(text);
  if (problem) throw new SkillError(at.file, at.firstLine, problem);
  const fields: Fields = new Map();
  const add = (key: string, value: unknown, line: number): void => {
    const name = normalKey(key);
    const description = fields.get('description');
    if (
      /\s/.test(key) &&
      !PROSE_KEYS.has(name) &&
      [...fields.keys()].at(-1) === 'description' &&
      typeof value === 'string'
    ) {
      warn(line, `"${key}" is taken as more of the description; indent it, and quote the whole`);
      return void fields.set('description', {
        ...(description as Field),
        value: `${String(description?.value)} ${key}: ${value}`,
      });
    }
    if (fields.has(name)) warn(line, `"${key}" is given twice; the last one is used`);
    fields.set(name, { value, file: at.file, line });
  };
  const addYaml = (part: string, firstLine: number): boolean => {
    const entries = parseEntries(part, (line, message) => warn(firstLine + line - 1, message));
    for (const { key, value, line } of entries ?? []) add(key, value, firstLine + line - 1);
    return entries !== undefined;
  };

  if (addYaml(text, at.firstLine)) return fields;
  for (const entry of splitEntries(text, at.firstLine)) {
    if (addYaml(entry.text, entry.line)) continue;
    const quoted = entry.text.replace(
      NESTED_COLON,
      (_line, key: string, value: string) => key + JSON.stringify(value),
    );
    if (quoted !== entry.text && addYaml(quoted, entry.line)) {
      warn(
        entry.line + lineAt(entry.text, entry.text.search(NESTED_COLON)) - 1,
        'this value holds ": ", so it is read as plain text; quote it',
      );
      continue;
    }
    const tab = entry.text.search(/^ *\t/m);
    if (tab >= 0 && normalKey(entry.text).startsWith('parameters'))
      throw new SkillError(at.file, entry.line + lineAt(entry.text, tab) - 1, MIXED_INDENTS);
    const [prefix, key] = KEY_LINE.exec(entry.text) ?? [];
    if (prefix === undefined || key === undefined) {
      warn(entry.line, 'this line is not "key: value", so it is ignored');
      continue;
    }
    const written = entry.text.slice(prefix.length).trim();
    const json = asJson5(key, written);
    if (json === undefined)
      warn(entry.line, `"${key}" is not valid YAML, so it is read as plain text; quote it`);
    add(
      key,
      json ??
        written
          .replace(/^[|>][+-]?\n/, '')
          .split('\n')
          .map((line) => line.trim())
          .filter(Boolean)
          .join(' '),
      entry.line,
    );
  }
  return fields;
}

/** `When-To-Use`, `whenToUse` and `when_to_use` are one key. */
export function normalKey(key: string): string {
  return key
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[- ]/g, '_')
    .toLowerCase();
}

export function parseJson5(text: string): unknown {
  if (!/^[[{]/.test(text)) return undefined;
  try {
    return JSON5.parse(text);
  } catch {
    return undefined;
  }
}

/** Only `metadata` is written that way. Elsewhere JSON5 would eat the backslashes of a pattern. */
function asJson5(key: string, written: string): unknown {
  return normalKey(key) === 'metadata' ? parseJson5(written) : undefined;
}

function parseEntries(yaml: string, warn: Warn): { key: string; value: unknown; line: number }[] | undefined {
  const document = parseDocument(yaml, { uniqueKeys: false, merge: true, logLevel: 'error' });
  if (document.errors.length > 0) return undefined;
  if (document.contents === null) return [];
  if (!isMap(document.contents)) return undefined;
  keepDigitsAsWritten(document.contents);
  let values: Record<string, unknown>;
  try {
    values = document.toJS({ maxAliasCount: MAX_ALIASES + 1 }) as Record<string, unknown>;
    JSON.stringify(values);
  } catch {
    return undefined; // An alias that is unknown, expands without bound, or holds itself.
  }
  return document.contents.items.map((pair) => {
    const key = String(isScalar(pair.key) ? pair.key.value : '');
    const line = lineAt(yaml, pair.key?.range[0] ?? 0);
    const [start, end] = pair.value?.range ?? [0, 0];
    const written = yaml.slice(start, end);
    const value = PROSE_KEYS.has(normalKey(key))
      ? prose(
          pair,
          { parsed: values[key], written, rest: normalKey(key) === 'name' ? '' : yaml.slice(end) },
          (text) => warn(line, `"${key}" ${text}`),
        )
      : (asJson5(key, written) ?? values[key]);
    return { key, value, line };
  });
}

function prose(
  pair: Pair,
  { parsed, written, rest }: { parsed: unknown; written: string; rest: string },
  warn: (message: string) => void,
): unknown {
  if (!isScalar(pair.value))
    return /^[[{]/.test(written) || isRecord(parsed) ? written.replace(/\s+/g, ' ') : parsed;
  if (pair.value.type !== 'PLAIN') return parsed;
  const text = typeof parsed === 'string' ? parsed : written;
  const comment = /^[ \t]*#.*/.exec(rest)?.[0];
  if (!comment) return text;
  warn('holds " #", which starts a YAML comment; it is kept as text here, but quote it');
  return text + comment;
}

function splitEntries(text: string, firstLine: number): { text: string; line: number }[] {
  const entries: { text: string; line: number }[] = [];
  for (const [i, line] of text.split('\n').entries()) {
    const last = entries.at(-1);
    if (last && !KEY_LINE.test(line)) last.text += `\n${line}`;
    else entries.push({ text: line, line: firstLine + i });
  }
  return entries;
}
