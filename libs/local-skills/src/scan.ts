import { statSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf } from '@hermes/errors';
import type { Skill, SkillPackage, Warning } from '@hermes/proto';
import {
  findSkillFolders,
  isManifestName,
  listSkillFiles,
  parseSkill,
  readCatalog,
  readSkillFolder,
  SkillError,
  warning,
} from '@hermes/skill-format';

/** A place that should hold one skill: a folder, or an entry of a catalog. */
export interface Candidate {
  line: number;
  /** Reads it as it is now, with absolute paths in `source` and in warnings. Throws only `SkillError`. */
  read(): { skill: Skill; pkg: SkillPackage };
}

/** A skill folder or a catalog file: what is read again when its signature changes. */
export interface Source {
  path: string;
  signature: string;
  /** Throws `SkillError` if a catalog cannot be split. */
  candidates(): Candidate[];
}

export interface Scan {
  sources: Source[];
  /** Any change to what was found shows in one of these folders. */
  folders: string[];
  problems: Warning[];
}

/** Finds the skills under a path, reading no more than folder listings. `beside` is a catalog's handler files. */
export function scanPath(given: string, beside = new Map<string, string[]>()): Scan {
  const path = isManifestName(basename(given)) ? dirname(resolve(given)) : resolve(given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats)
    return { sources: [], folders: [dirname(path)], problems: [warning(path, 1, 'no such file or folder')] };
  if (stats.isFile()) {
    const handlers = beside.get(path) ?? [];
    return {
      sources: [catalogSource(path, beside)],
      folders: [path, ...handlers].map((file) => dirname(file)),
      problems: [],
    };
  }
  const { skills, visited, problems } = findSkillFolders(path);
  if (skills.length === 0) problems.push(warning(path, 1, 'holds no SKILL.md or skill.yaml'));
  return { sources: skills.map(folderSource), folders: visited, problems };
}

function stamp(stats: Stats | undefined): string {
  return `${stats?.size}:${stats?.mtimeMs}:${stats?.ctimeMs}:${stats?.ino}`;
}

function folderSource(folder: string): Source {
  const place = (found: Warning): Warning => ({ ...found, file: join(folder, found.file) });
  const read = (): { skill: Skill; pkg: SkillPackage } => {
    const { pkg, warnings } = readSkillFolder(folder);
    const skill = parseSkill(pkg);
    skill.source = join(folder, skill.source);
    skill.warnings = [...skill.warnings, ...warnings].map(place);
    return { skill, pkg };
  };
  let signature: string;
  try {
    signature = listSkillFiles(folder)
      .files.map(({ path, stats }) => `${path}:${stamp(stats)}`)
      .join('/');
  } catch (error) {
    signature = messageOf(error); // Reading it reports the same.
  }
  return { path: folder, signature, candidates: () => [{ line: 1, read: () => placing(read, place) }] };
}

function catalogSource(file: string, beside: Map<string, string[]>): Source {
  const signatureNow = (): string =>
    [file, ...(beside.get(file) ?? [])]
      .map((path) => stamp(statSync(path, { throwIfNoEntry: false })))
      .join('/');
  const source: Source = {
    path: file,
    signature: signatureNow(),
    candidates() {
      const entries = placing(
        () => readCatalog(file),
        (found) => ({ ...found, file }),
      );
      if (entries.length === 0) throw new SkillError(file, 1, 'the catalog is empty');
      const handlers = [...new Set(entries.flatMap((entry) => entry.reads))];
      beside.set(file, handlers);
      if (handlers.length > 0) source.signature = signatureNow();
      return entries.map((entry) => {
        const place = (found: Warning): Warning => ({ ...found, file, line: entry.line });
        const read = (): { skill: Skill; pkg: SkillPackage } => {
          const pkg = entry.pack();
          const skill = parseSkill(pkg);
          skill.source = file;
          skill.warnings = skill.warnings.map(place);
          return { skill, pkg };
        };
        return { line: entry.line, read: () => placing(read, place) };
      });
    },
  };
  return source;
}

/** Turns any failure into a `SkillError` that names the file as the user knows it. */
function placing<T>(read: () => T, place: (found: Warning) => Warning): T {
  try {
    return read();
  } catch (error) {
    const cause =
      error instanceof SkillError ? error.warning : warning('', 1, `cannot be read: ${messageOf(error)}`);
    const { file, line, message } = place(cause);
    throw new SkillError(file, line, message);
  }
}
