import { HermesError } from '@hermes/errors';
import type { Skill, SkillPackage, Warning } from '@hermes/proto';
import { SkillError, warning } from '@hermes/skill-format';
import { assignIds, load, type Known, type Loaded } from './load.js';
import { Looks, type Look } from './looks.js';
import { ParsedCache } from './parsed-cache.js';
import { scanPaths } from './scan.js';
import { problemOf, skillOf } from './source.js';
import { atOnce, type Steps } from './steps.js';

export interface LocalChange {
  put: Skill[];
  removed: string[];
  /** Every file that cannot be loaded at all, as of now. */
  problems: Warning[];
}

interface Options {
  /** Where two skills want one id, the earlier path wins. */
  paths: string[];
  /** A process that will not live long needs none. */
  watch: boolean;
  /** Where such a process keeps what it has parsed, for the next. */
  cacheFile?: string;
  /** Told when the paths could not be looked at again. The skills stay as they were. */
  onError?: (error: unknown) => void;
}

/**
 * Skills read straight from folders and catalog files on this machine. They are never copied to the
 * store or the shared index: each process follows its own paths.
 */
export class LocalSkills {
  private readonly looks: Looks | undefined;
  private readonly catalogHandlers = new Map<string, string[]>();
  private loaded = new Map<string, Loaded>();
  private byId = new Map<string, Known>();
  private byHash = new Map<string, Known>();
  private problems = '';
  private listener: (change: LocalChange) => void = () => {};

  constructor(private readonly options: Options) {
    this.looks = options.watch ? new Looks(() => this.look(), options.onError ?? console.error) : undefined;
  }

  /** Reads everything, and tells the listener of it and of each later change. */
  start(listener: (change: LocalChange) => void): void {
    this.listener = listener;
    if (this.looks) return this.looks.first();
    const cache = this.options.cacheFile ? new ParsedCache(this.options.cacheFile) : undefined;
    atOnce(this.look(cache));
    cache?.save();
  }

  async refresh({ patient = false } = {}): Promise<void> {
    await this.looks?.catchUp(patient);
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
    const { candidate } = this.byHash.get(hash) ?? {};
    try {
      const pkg = candidate?.pack().pkg;
      if (pkg?.hash === hash) return pkg;
    } catch (error) {
      const found = candidate && problemOf(candidate, error);
      if (found) throw new SkillError(found.file, found.line, found.message);
    }
    throw new HermesError(
      'not_found',
      "The skill's files have changed since it was chosen. Ask for it again.",
    );
  }

  close(): void {
    this.looks?.close();
  }

  private *look(cache?: ParsedCache): ReturnType<Look> {
    const { sources, folders, problems } = yield* scanPaths(this.options.paths, this.catalogHandlers);
    const loaded = new Map<string, Loaded>();
    let same = sources.size === this.loaded.size;
    for (const [path, source] of sources) {
      const before = this.loaded.get(path);
      const now = before?.signature === source.signature ? before : yield* load(source, this.byHash, cache);
      same &&= now === before;
      loaded.set(path, now);
      for (const problem of now.problems) problems.push(problem);
      yield;
    }
    if (!same || JSON.stringify(problems) !== this.problems) yield* this.announce(loaded, problems);
    return { folders, skills: this.byId.size };
  }

  /** Nothing of the change shows until its last step. */
  private *announce(loaded: Map<string, Loaded>, problems: Warning[]): Steps<void> {
    const all: Known[] = [];
    const byHash = new Map<string, Known>();
    for (const { skills } of loaded.values()) {
      for (const known of skills) {
        all.push(known);
        if (!byHash.has(known.hash)) byHash.set(known.hash, known);
        yield;
      }
    }
    const byId = yield* assignIds(all);
    const change: LocalChange = { put: [], removed: [], problems: [...problems] };
    for (const [id, known] of byId) {
      const before = this.byId.get(id);
      try {
        if (before?.hash !== known.hash || before.source !== known.source)
          change.put.push(named(id, known, byId));
      } catch (error) {
        change.problems.push(problemOf(known.candidate, error));
      }
      known.skill = undefined;
      yield;
    }
    for (const id of this.byId.keys()) yield void (byId.has(id) || change.removed.push(id));
    [this.loaded, this.byId, this.byHash, this.problems] = [loaded, byId, byHash, JSON.stringify(problems)];
    this.listener(change);
  }
}

function named(id: string, known: Known, byId: Map<string, Known>): Skill {
  const skill = known.skill ?? skillOf(known.candidate);
  const first = byId.get(known.wantedId);
  if (first && first !== known) {
    const cause = `"${known.wantedId}" is also at ${first.source}:${first.candidate.line ?? 1}, so this one's id is "${id}"`;
    skill.warnings.push(warning(known.source, known.candidate.line ?? 1, cause));
  }
  return Object.assign(skill, { id });
}
