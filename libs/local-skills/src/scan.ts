import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import type { Warning } from '@hermes/proto';
import { isManifestName, warning } from '@hermes/skill-format';
import { catalogSource, folderSource, type Source } from './source.js';
import type { Steps } from './steps.js';
import { walkTree } from './walk-tree.js';

interface Scan {
  /** By path. */
  sources: Map<string, Source>;
  /** Any change to what was found shows in one of these folders. */
  folders: Set<string>;
  problems: Warning[];
}

/**
 * Finds the skill folders and catalog files at some paths, reading little more than folder listings.
 * `beside` keeps each catalog's handler files from one scan to the next.
 */
export function* scanPaths(given: string[], beside = new Map<string, string[]>()): Steps<Scan> {
  const scan: Scan = { sources: new Map(), folders: new Set(), problems: [] };
  const paths = given.map((path) =>
    isManifestName(basename(path)) ? dirname(resolve(path)) : resolve(path),
  );
  const problem = (path: string, cause: string): number => scan.problems.push(warning(path, 1, cause));
  for (const path of paths) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) {
      scan.folders.add(dirname(path));
      problem(path, 'no such file or folder');
    } else if (stats.isFile()) {
      scan.sources.set(path, catalogSource(path, beside));
      for (const file of [path, ...(beside.get(path) ?? [])]) scan.folders.add(dirname(file));
    } else {
      const { skills, catalogs, visited, problems } = yield* walkTree(path);
      scan.problems = scan.problems.concat(problems);
      // Data files look much the same, so none is loaded on a guess.
      for (const file of catalogs.filter((file) => !paths.includes(file)))
        problem(file, "a catalog is not read as part of a folder; give the file's own path");
      if (skills.length + catalogs.length === 0) problem(path, 'holds no SKILL.md or skill.yaml');
      for (const folder of visited) yield void scan.folders.add(folder);
      for (const folder of skills)
        yield void (scan.sources.has(folder) || scan.sources.set(folder, folderSource(folder)));
    }
  }
  return scan;
}
