import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, sep } from 'node:path';
import type { SkillPackage } from '@hermes/proto';
import { readSkillFolder } from './folder.js';
import { JsonError, parseJson, splitJson } from './json.js';
import { isSafePath, packSkill } from './package.js';
import { CATALOG_ENTRY } from './parse.js';
import { withKeysAmong } from './spellings.js';
import { decodeText } from './text.js';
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
    const handlers = /run["']?\s*:/i.test(json) ? handlerPaths(json, base) : [];
    return {
      line,
      reads: handlers.map((path) => join(base, path)),
      pack: () =>
        packSkill('', [{ path: CATALOG_ENTRY, content: Buffer.from(json) }, ...readHandlers(handlers, base)]),
    };
  });
}

function splitCatalog(text: string, file: string): { json: string; line: number }[] {
  try {
    // The reply to MCP's tools/list, or a saved chat request, holds its list under "tools".
    return splitJson(text, 'tools');
  } catch (error) {
    throw error instanceof JsonError ? new SkillError(file, error.line, error.message) : error;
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
