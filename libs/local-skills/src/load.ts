import type { Skill, Warning } from '@hermes/proto';
import { SkillError } from '@hermes/skill-format';
import type { ParsedCache } from './parsed-cache.js';
import { problemOf, skillOf, type Candidate, type Source } from './source.js';
import { sorted, type Steps } from './steps.js';

/** All that is held of a skill between reads. */
export interface Known {
  candidate: Candidate;
  wantedId: string;
  hash: string;
  source: string;
  /** Only from when it is parsed until it is announced. */
  skill: Skill | undefined;
}

export interface Loaded {
  signature: string;
  skills: Known[];
  problems: Warning[];
}

/** Reads a source's skills. A catalog's entry that is among those `before`, by hash, is not parsed again. */
export function* load(source: Source, before: Map<string, Known>, cache?: ParsedCache): Steps<Loaded> {
  const read = (candidate: Candidate): Known => {
    const packed = source.kind === 'catalog' ? candidate.pack() : undefined;
    const same = packed && before.get(packed.pkg.hash);
    if (same?.source === candidate.path) return { ...same, candidate };
    const parse = (): Skill => skillOf(candidate, packed);
    const skill = cache && !packed ? cache.skillAt(candidate.path, source, parse) : parse();
    return { candidate, wantedId: skill.id, hash: skill.hash, source: skill.source, skill };
  };
  const skills: Known[] = [];
  const problems: Warning[] = [];
  try {
    for (const candidate of source.candidates()) {
      try {
        skills.push(read(candidate));
      } catch (error) {
        problems.push(problemOf(candidate, error));
      }
      yield;
    }
  } catch (error) {
    if (!(error instanceof SkillError)) throw error;
    problems.push(error.warning);
  }
  // Which of a catalog's duplicates keeps the id must not depend on the order of its lines.
  return { signature: source.signature, skills: yield* sorted(skills, ({ hash }) => hash), problems };
}

/** The first to want an id gets it; the next ones get `id~2`, `id~3`. */
export function* assignIds(all: Known[]): Steps<Map<string, Known>> {
  const byId = new Map<string, Known>();
  const later: Known[] = [];
  for (const known of all) {
    if (byId.has(known.wantedId)) later.push(known);
    else byId.set(known.wantedId, known);
    yield;
  }
  const lastNumber = new Map<string, number>();
  for (const known of later) {
    let n = (lastNumber.get(known.wantedId) ?? 1) + 1;
    while (byId.has(`${known.wantedId}~${n}`)) n++;
    lastNumber.set(known.wantedId, n);
    byId.set(`${known.wantedId}~${n}`, known);
    yield;
  }
  return byId;
}
