import { statSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@hermes/errors';
import type { Skill, SkillPackage, Warning } from '@hermes/proto';
import {
  listSkillFiles,
  parseSkill,
  readCatalog,
  readSkillFolder,
  SkillError,
  warning,
} from '@hermes/skill-format';

/** A place that should hold one skill: a folder, or an entry of a catalog. */
export interface Candidate {
  /** The folder, or the catalog file. */
  path: string;
  /** Only an entry has one. */
  line?: number;
  /** Reads it as it is now. The warnings name files that were left out, relative to it. */
  pack: () => { pkg: SkillPackage; warnings: Warning[] };
}

/** A skill folder or a catalog file: what is read again when its signature changes. */
export interface Source {
  kind: 'folder' | 'catalog';
  signature: string;
  /** When a file of it last changed, in milliseconds since 1970. */
  changedAt: number;
  /** Throws `SkillError` if a catalog cannot be split. */
  candidates(): Iterable<Candidate>;
}

export function stamp(stats: Stats | undefined): string {
  return `${stats?.size}:${stats?.mtimeMs}:${stats?.ctimeMs}:${stats?.ino}`;
}

export function folderSource(path: string): Source {
  const candidates = (): Candidate[] => [{ path, pack: () => readSkillFolder(path) }];
  return { kind: 'folder', ...signFolder(path), candidates };
}

function signFolder(folder: string): Pick<Source, 'signature' | 'changedAt'> {
  try {
    const { files, warnings } = listSkillFiles(folder);
    return {
      signature: [
        ...files.map(({ path, stats }) => `${path}:${stamp(stats)}`),
        ...warnings.map((left) => left.file),
      ].join('/'),
      changedAt: Math.max(...files.map(({ stats }) => stats.ctimeMs)),
    };
  } catch (error) {
    return { signature: messageOf(error), changedAt: Date.now() }; // Reading it reports the same.
  }
}

export function catalogSource(path: string, beside: Map<string, string[]>): Source {
  const stampOf = (file: string): string => stamp(statSync(file, { throwIfNoEntry: false }));
  const own = stampOf(path);
  const source: Source = {
    kind: 'catalog',
    signature: [own, ...(beside.get(path) ?? []).map(stampOf)].join('/'),
    changedAt: Date.now(),
    *candidates() {
      // Each is stamped before it is read, so that a change during the reading shows in the next scan.
      const handlers = new Map<string, string>();
      let empty = true;
      try {
        for (const entry of readCatalog(path)) {
          empty = false;
          for (const file of entry.reads) if (!handlers.has(file)) handlers.set(file, stampOf(file));
          yield { path, line: entry.line, pack: () => ({ pkg: entry.pack(), warnings: [] }) };
        }
      } catch (error) {
        const { line, message } = causeOf(error);
        throw new SkillError(path, line, message);
      }
      if (empty) throw new SkillError(path, 1, 'the catalog is empty');
      beside.set(path, [...handlers.keys()]);
      source.signature = [own, ...handlers.values()].join('/');
    },
  };
  return source;
}

/** Its `source` and its warnings have absolute paths. */
export function skillOf(candidate: Candidate, { pkg, warnings } = candidate.pack()): Skill {
  const skill = parseSkill(pkg);
  skill.source = candidate.line === undefined ? join(candidate.path, skill.source) : candidate.path;
  skill.warnings = [...skill.warnings, ...warnings].map((found) => placed(candidate, found));
  return skill;
}

/** Any failure to read a candidate, at the file and line that the user knows it by. */
export function problemOf(candidate: Candidate, error: unknown): Warning {
  return placed(candidate, causeOf(error));
}

function causeOf(error: unknown): Warning {
  return error instanceof SkillError ? error.warning : warning('', 1, `cannot be read: ${messageOf(error)}`);
}

function placed({ path, line }: Candidate, found: Warning): Warning {
  return line === undefined ? { ...found, file: join(path, found.file) } : { ...found, file: path, line };
}
