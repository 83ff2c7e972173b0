import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { HermesError } from '@hermes/errors';
import type { SkillPackage, Warning } from '@hermes/proto';
import {
  findSkillFolders,
  isManifestName,
  readCatalog,
  readSkillFolder,
  SkillError,
} from '@hermes/skill-format';

export interface FoundSkill {
  /** Its folder, or its catalog file and line. */
  origin: string;
  /** Called when its turn comes, so that a large tree is never held whole. Throws if it cannot be read. */
  read(): { pkg: SkillPackage; warnings: Warning[] };
}

/** The skills at a path: one skill's folder or manifest, a tree of folders, or a catalog file. */
export function findSkills(given: string): FoundSkill[] {
  const path = resolve(given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new HermesError('not_found', `${path} does not exist.`);
  const found = stats.isDirectory()
    ? inTree(path)
    : isManifestName(basename(path))
      ? [inFolder(dirname(path))]
      : inCatalog(path);
  if (found.length > 0) return found;
  throw new HermesError('not_found', `${path} holds no skill: a folder needs a SKILL.md or a skill.yaml.`);
}

function inFolder(folder: string): FoundSkill {
  return { origin: folder, read: () => readSkillFolder(folder) };
}

function inTree(root: string): FoundSkill[] {
  const { skills, problems } = findSkillFolders(root);
  const unreadable = problems.map(({ file, line, message }) => ({
    origin: file,
    read(): never {
      throw new SkillError(basename(file), line, message);
    },
  }));
  return [...skills.map(inFolder), ...unreadable];
}

function inCatalog(file: string): FoundSkill[] {
  return readCatalog(file).map((entry) => ({
    origin: `${file}:${entry.line}`,
    read: () => ({ pkg: entry.pack(), warnings: [] }),
  }));
}
