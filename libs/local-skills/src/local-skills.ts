import { setImmediate } from 'node:timers/promises';
import { HermesError } from '@hermes/errors';
import type { Skill, SkillPackage, Warning } from '@hermes/proto';
import { SkillError, warning } from '@hermes/skill-format';
import { FolderWatch } from './folder-watch.js';
import { scanPath, type Candidate, type Source } from './scan.js';

export interface LocalChange {
  put: Skill[];
  removed: string[];
  /** Every file that cannot be loaded at all, as of now. */
  problems: Warning[];
}

/** All that is held of a skill between reads. */
interface Known {
  candidate: Candidate;
  wantedId: string;
  hash: string;
  source: string;
}

interface Loaded {
  signature: string;
  skills: Known[];
  problems: Warning[];
}

/**
 * Skills read straight from folders and catalog files on this machine. They are never copied to the
 * store or the shared index: each process follows its own paths.
 */
export class LocalSkills {
  private readonly paths: string[];
  private readonly watch: FolderWatch | undefined;
  private readonly catalogHandlers = new Map<string, string[]>();
  private loaded = new Map<string, Loaded>();
  private byId = new Map<string, Known>();
  private byHash = new Map<string, Known>();
  private problems = '';
  private listener: (change: LocalChange) => void = () => {};

  /** Where two skills want one id, the earlier path wins. A process that will not live long needs no `watch`. */
  constructor({ paths, watch }: { paths: string[]; watch: boolean }) {
    this.paths = paths;
    this.watch = watch ? new FolderWatch() : undefined;
  }

  /** Reads everything, and tells the listener of it and of each later change. */
  start(listener: (change: LocalChange) => void): void {
    this.listener = listener;
    this.look();
    if (this.watch?.stale) this.look();
  }

  async refresh(): Promise<void> {
    if (!this.watch) return;
    // Only after the second has the event loop polled, and so heard of a change made just before.
    await setImmediate();
    await setImmediate();
    if (this.watch.stale) this.look();
  }

  /** The path that the skill with this hash was read from. */
  sourceOf(hash: string): string | undefined {
    return this.byHash.get(hash)?.source;
  }

  /** Its line in that file. */
  lineOf(hash: string): number {
    return this.byHash.get(hash)?.candidate.line ?? 1;
  }

  getPackage(hash: string): SkillPackage {
    const pkg = this.byHash.get(hash)?.candidate.read().pkg;
    if (pkg?.hash === hash) return pkg;
    throw new HermesError(
      'not_found',
      "The skill's files have changed since it was chosen. Ask for it again.",
    );
  }

  close(): void {
    this.watch?.close();
  }

  private look(): void {
    const scans = this.paths.map((path) => scanPath(path, this.catalogHandlers));
    const parsed = new Map<Known, Skill>();
    const loaded = new Map<string, Loaded>();
    for (const source of scans.flatMap((scan) => scan.sources)) {
      if (loaded.has(source.path)) continue;
      const before = this.loaded.get(source.path);
      loaded.set(source.path, before?.signature === source.signature ? before : load(source, parsed));
    }
    const same = parsed.size === 0 && [...this.loaded].every(([path, before]) => loaded.get(path) === before);
    const problems = [...scans, ...loaded.values()].flatMap((found) => found.problems);
    this.loaded = loaded;
    this.watch?.follow(new Set(scans.flatMap((scan) => scan.folders)));
    if (!same || JSON.stringify(problems) !== this.problems) this.announce(parsed, problems);
  }

  private announce(parsed: Map<Known, Skill>, problems: Warning[]): void {
    const all = [...this.loaded.values()].flatMap(({ skills }) => skills);
    const before = this.byId;
    this.byId = assignIds(all);
    this.byHash = new Map(all.toReversed().map((known) => [known.hash, known]));
    this.problems = JSON.stringify(problems);

    const put: Skill[] = [];
    for (const [id, known] of this.byId) {
      if (before.get(id)?.hash === known.hash && before.get(id)?.source === known.source) continue;
      const skill = parsed.get(known) ?? attempt(() => known.candidate.read().skill, problems);
      if (!skill) continue;
      const first = this.byId.get(known.wantedId);
      if (first && first !== known) {
        const cause = `"${known.wantedId}" is also at ${first.source}:${first.candidate.line}, so this one's id is "${id}"`;
        skill.warnings.push(warning(known.source, known.candidate.line, cause));
      }
      put.push({ ...skill, id });
    }
    this.listener({ put, removed: [...before.keys()].filter((id) => !this.byId.has(id)), problems });
  }
}

function load(source: Source, parsed: Map<Known, Skill>): Loaded {
  const problems: Warning[] = [];
  const skills = (attempt(() => source.candidates(), problems) ?? []).flatMap((candidate) => {
    const skill = attempt(() => candidate.read().skill, problems);
    if (!skill) return [];
    const known = { candidate, wantedId: skill.id, hash: skill.hash, source: skill.source };
    parsed.set(known, skill);
    return [known];
  });
  // Which of a catalog's duplicates keeps the id must not depend on the order of its lines.
  return { signature: source.signature, skills: skills.sort((a, b) => (a.hash < b.hash ? -1 : 1)), problems };
}

function attempt<T>(read: () => T, problems: Warning[]): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof SkillError)) throw error;
    problems.push(error.warning);
    return undefined;
  }
}

/** The first to want an id gets it; the next ones get `id~2`, `id~3`. */
function assignIds(all: Known[]): Map<string, Known> {
  const byId = new Map<string, Known>();
  for (const known of all) if (!byId.has(known.wantedId)) byId.set(known.wantedId, known);
  const lastNumber = new Map<string, number>();
  for (const known of all) {
    if (byId.get(known.wantedId) === known) continue;
    let n = (lastNumber.get(known.wantedId) ?? 1) + 1;
    while (byId.has(`${known.wantedId}~${n}`)) n++;
    lastNumber.set(known.wantedId, n);
    byId.set(`${known.wantedId}~${n}`, known);
  }
  return byId;
}
