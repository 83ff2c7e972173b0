import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { HermesError } from '@hermes/errors';
import { SkillError } from '@hermes/skill-format';
import { scanPaths } from './scan.js';
import type { Candidate } from './source.js';
import { atOnce } from './steps.js';

export interface FoundSkill {
  /** Its folder, or its catalog file and line. */
  origin: string;
  /** Called when its turn comes, so that a large tree is never held whole. Throws if it cannot be read. */
  read: Candidate['pack'];
}

/** The skills at a path, unparsed: one skill's folder or manifest, a tree of folders, or a catalog file. */
export function findSkills(given: string): FoundSkill[] {
  const path = resolve(given);
  if (!existsSync(path)) throw new HermesError('not_found', `${path} does not exist.`);
  const { sources, problems } = atOnce(scanPaths([path]));
  if (sources.size === 0 && problems.every(({ file }) => file === path))
    throw new HermesError('not_found', `${path} holds no skill: a folder needs a SKILL.md or a skill.yaml.`);
  const found = [...sources.values()]
    .flatMap((source) => [...source.candidates()])
    .map(({ path, line, pack }) => ({ origin: line === undefined ? path : `${path}:${line}`, read: pack }));
  const unreadable = problems.map(({ file, line, message }) => ({
    origin: file,
    read(): never {
      throw new SkillError(basename(file), line, message);
    },
  }));
  return [...found, ...unreadable];
}
