import { closeSync, openSync, readFileSync, readSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, sep } from 'node:path';
import type { SkillPackage } from '@hermes/proto';
import { readSkillFolder } from './folder.js';
import { JsonError, parseJson, splitJsonPieces } from './json.js';
import { isSafePath, packSkill } from './package.js';
import { CATALOG_ENTRY } from './parse.js';
import { withKeysAmong } from './spellings.js';
import { decoderFor } from './text.js';
import { SkillError } from './warning.js';

const PIECE_BYTES = 256 * 1024;

export interface CatalogEntry {
  line: number;
  /** Made when asked for, so that a large catalog is not held twice. Throws if a handler cannot be read. */
  pack(): SkillPackage;
  /** The files beside the catalog that the package holds, as absolute paths. */
  reads: string[];
}

/** Splits a catalog file into one package for each entry, as they are asked for. A bad entry fails only when it is parsed. */
export function* readCatalog(file: string): Generator<CatalogEntry> {
  const base = dirname(file);
  try {
    // The reply to MCP's tools/list, or a saved chat request, holds its list under "tools".
    for (const { json, line } of splitJsonPieces(piecesOf(file), 'tools')) {
      const handlers = /run["']?\s*:/i.test(json) ? handlerPaths(json, base) : [];
      yield {
        line,
        reads: handlers.map((path) => join(base, path)),
        pack: () =>
          packSkill('', [
            { path: CATALOG_ENTRY, content: Buffer.from(json) },
            ...readHandlers(handlers, base),
          ]),
      };
    }
  } catch (error) {
    throw error instanceof JsonError ? new SkillError(file, error.line, error.message) : error;
  }
}

/** A file's text in pieces of whole lines, with `\n` line ends. */
function* piecesOf(file: string): Generator<string> {
  const bytes = Buffer.alloc(PIECE_BYTES);
  const fd = openSync(file, 'r');
  try {
    let size = readSync(fd, bytes);
    const decoder = decoderFor(bytes);
    for (let rest = ''; ; size = readSync(fd, bytes)) {
      const text = rest + decoder.decode(bytes.subarray(0, size), { stream: size > 0 });
      const end = size > 0 ? text.lastIndexOf('\n') + 1 : text.length;
      if (end > 0) yield text.slice(0, end).replace(/\r\n?/g, '\n');
      if (size === 0) return;
      rest = text.slice(end);
    }
  } finally {
    closeSync(fd);
  }
}

/** The words of an entry's `run` that name files beside the catalog. */
function handlerPaths(json: string, base: string): string[] {
  try {
    const { run = {} } = withKeysAmong(['run'], parseJson(json) as object);
    const { python, node, command } = withKeysAmong(['python', 'node', 'command'], run as object);
    const root = realpathSync(base) + sep;
    return [python, node, command]
      .flat()
      .filter((word) => typeof word === 'string')
      .map((word) => word.replaceAll('\\', '/').replace(/^\.\//, ''))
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
