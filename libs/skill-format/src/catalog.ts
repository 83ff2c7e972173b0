import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, sep } from 'node:path';
import { messageOf } from '@hermes/errors';
import type { SkillPackage } from '@hermes/proto';
import { isRecord } from './fields.js';
import { readSkillFolder } from './folder.js';
import { isSafePath, packSkill } from './package.js';
import { CATALOG_ENTRY } from './parse.js';
import { decodeText, lineAt } from './text.js';
import { SkillError } from './warning.js';

export interface CatalogEntry {
  line: number;
  /** Made when asked for, so that a large catalog is not held twice. Throws if a handler cannot be read. */
  pack(): SkillPackage;
  /** The files beside the catalog that the package holds, as absolute paths. */
  reads: string[];
}

/** Splits a catalog file into one package for each entry. A bad entry fails only when it is parsed. */
export function readCatalog(file: string): CatalogEntry[] {
  const { text } = decodeText(readFileSync(file));
  const base = dirname(file);
  return splitCatalog(text, file).map(({ json, line }) => {
    const handlers = json.includes('"run"') ? handlerPaths(json, base) : [];
    return {
      line,
      reads: handlers.map((path) => join(base, path)),
      pack: () =>
        packSkill('', [{ path: CATALOG_ENTRY, content: Buffer.from(json) }, ...readHandlers(handlers, base)]),
    };
  });
}

function splitCatalog(text: string, file: string): { json: string; line: number }[] {
  const lines = text.split('\n').map((json, i) => ({ json: json.trim(), line: i + 1 }));
  const filled = lines.filter(({ json }) => json !== '' && !/^(#|\/\/)/.test(json));
  const first = filled[0]?.json ?? '';
  const oneDocument =
    first.startsWith('[') || (first.startsWith('{') && (filled.length === 1 || !first.endsWith('}')));
  if (!oneDocument) return filled;

  let document: unknown;
  try {
    document = JSON.parse(text);
  } catch (error) {
    // JSON Lines whose first line is the broken one: the others still load.
    if (
      filled.some(
        ({ line, json }) => /^\{.*\}$/.test(json) && !/^\s/.test(text.split('\n', line)[line - 1] ?? ''),
      )
    ) {
      return filled
        .filter(({ json }) => json !== '[' && json !== ']')
        .map((e) => ({ ...e, json: e.json.replace(/,$/, '') }));
    }
    const offset = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
    throw new SkillError(file, lineAt(text, offset), `not valid JSON: ${messageOf(error)}`);
  }
  // The reply to MCP's tools/list, or a saved chat request, holds its list under "tools".
  const listed = isRecord(document) && !('name' in document) ? document.tools : document;
  if (!Array.isArray(listed)) return [{ json: JSON.stringify(document), line: filled[0]?.line ?? 1 }];
  const starts = objectLines(text, listed === document ? 1 : 2);
  return listed.map((entry, i) => ({
    json: JSON.stringify(entry),
    line: (starts.length === listed.length ? starts[i] : undefined) ?? 1,
  }));
}

/** The line on which each object at `depth` starts. */
function objectLines(json: string, depth: number): number[] {
  const starts: number[] = [];
  let [open, line] = [0, 1];
  for (const [token] of json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}\n]/g)) {
    if (token === '\n') line++;
    else if (token === '}' || token === ']') open--;
    else if (token === '{' || token === '[') {
      if (token === '{' && open === depth) starts.push(line);
      open++;
    }
  }
  return starts;
}

/** The words of an entry's `run` that name files beside the catalog. */
function handlerPaths(json: string, base: string): string[] {
  try {
    const { run } = JSON.parse(json) as { run?: Record<string, unknown> };
    const root = realpathSync(base) + sep;
    return [run?.python, run?.node, run?.command]
      .flat()
      .filter((word) => typeof word === 'string')
      .map((word) => word.replace(/^\.\//, ''))
      .filter(
        (path) =>
          isSafePath(path) && isFile(join(base, path)) && realpathSync(join(base, path)).startsWith(root),
      );
  } catch {
    return []; // Parsing the entry reports what is wrong with it.
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A handler in a folder of its own brings that folder; one beside the catalog comes alone. */
function readHandlers(paths: string[], base: string): { path: string; content: Uint8Array }[] {
  const files = new Map<string, Uint8Array>();
  for (const path of paths) {
    const folder = posix.dirname(path);
    if (folder === '.') files.set(path, readFileSync(join(base, path)));
    else {
      for (const file of readSkillFolder(join(base, folder)).pkg.files) {
        files.set(`${folder}/${file.path}`, file.content ?? new Uint8Array());
      }
    }
  }
  return [...files].map(([path, content]) => ({ path, content }));
}
