import { realpathSync } from 'node:fs';
import type { LocalSkills } from '@hermes/local-skills';
import { Tier, type Skill, type SkillPackage, type SkillRef } from '@hermes/proto';
import { untilAborted } from '@hermes/rpc';
import { fillFolder, type FolderFile, type Scratch } from '@hermes/sandbox';
import { parseSkill } from '@hermes/skill-format';
import { STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { MemoryTier, PackageLoader, Resident } from '@hermes/tiers';
import { currentSpan, stage } from '@hermes/tracing';
import { isUnder } from './trust.js';

/** What a parsed skill's objects take beside its bytes and its text. */
const OVERHEAD_BYTES = 4096;

interface Parts {
  loader: PackageLoader;
  local: LocalSkills;
  memory: MemoryTier;
  scratch: Scratch;
}

/** One version of a skill, parsed and in memory. */
export class LoadedSkill implements Resident {
  readonly key: string;
  readonly skill: Skill;
  readonly bytes: number;
  /** Whether it ships with the runtime. */
  readonly starter: boolean;
  /** Calls and sandboxes that depend on it. */
  holders = 0;
  private readonly folders = new Map<string, Promise<string>>();

  constructor(
    readonly ref: SkillRef,
    readonly pkg: SkillPackage,
    readonly loadMs: number,
    private readonly parts: Parts & { onEvict(): void },
  ) {
    this.key = `parsed:${ref.hash}`;
    this.skill = { ...parseSkill(pkg), id: ref.id, team: ref.team };
    const source = ref.team ? undefined : parts.local.sourceOf(ref.hash);
    this.starter = source !== undefined && isUnder(realpathSync(STARTER_SKILLS_FOLDER), source);
    const content = pkg.files.reduce((sum, file) => sum + (file.content?.length ?? 0), 0);
    this.bytes = OVERHEAD_BYTES + content + 2 * this.skill.body.length;
  }

  get inUse(): boolean {
    return this.holders > 0;
  }

  /** Its files on disk, written when code first needs them. */
  folder(): Promise<string> {
    return this.folderFor('files', () => this.unpack());
  }

  /** A scratch folder that is made once, and goes when the skill leaves memory. */
  folderFor(key: string, make: () => Promise<string>): Promise<string> {
    const made =
      this.folders.get(key) ??
      make().catch((error: unknown) => {
        this.folders.delete(key);
        throw error;
      });
    this.folders.set(key, made);
    return made;
  }

  async evict(): Promise<void> {
    this.parts.onEvict();
    await Promise.allSettled(
      [...this.folders.values()].map(async (folder) => this.parts.scratch.remove(await folder)),
    );
  }

  private async unpack(): Promise<string> {
    const folder = await this.parts.scratch.newFolder();
    await fillFolder(folder, this.files()).catch(async (error: unknown) => {
      await this.parts.scratch.remove(folder);
      throw error;
    });
    return folder;
  }

  private async *files(): AsyncGenerator<FolderFile> {
    for (const file of this.pkg.files)
      yield { path: file.path, content: await this.parts.loader.read(this.ref, file) };
  }
}

/** Equal content under two ids is two skills: each has its own name in messages, and its own state. */
export function keyOf({ team, id, hash }: SkillRef): string {
  return JSON.stringify([team, id, hash]);
}

/** The parsed half of the memory tier. Concurrent misses load once. */
export class LoadedSkills {
  readonly resident = new Map<string, LoadedSkill>();
  private readonly loading = new Map<string, Promise<Tier>>();

  constructor(private readonly parts: Parts) {}

  /** Runs `work` with the skill held in memory. `from` is the tier that it was fetched from, if it was. */
  async hold<T>(
    ref: SkillRef,
    signal: AbortSignal,
    work: (loaded: LoadedSkill, from: Tier | undefined) => Promise<T>,
  ): Promise<T> {
    const key = keyOf(ref);
    let loaded = this.resident.get(key);
    let from: Tier | undefined;
    while (!loaded) {
      const loading = this.loading.get(key) ?? this.load(key, ref).finally(() => this.loading.delete(key));
      this.loading.set(key, loading);
      from = await stage('load', async () => {
        const tier = await untilAborted(loading, signal); // The load goes on for the others.
        currentSpan()?.note({ from: Tier[tier].toLowerCase() });
        return tier;
      });
      loaded = this.resident.get(key);
    }
    currentSpan()?.note({ parsed_bytes: loaded.bytes, parsed_ms: loaded.loadMs });
    loaded.holders++;
    try {
      return await work(loaded, from);
    } finally {
      loaded.holders--;
      this.parts.memory.trim();
    }
  }

  private async load(key: string, ref: SkillRef): Promise<Tier> {
    const began = performance.now();
    const { pkg, tier } = await this.parts.loader.load(ref);
    const onEvict = (): void => void this.resident.delete(key);
    const loaded = new LoadedSkill(ref, pkg, performance.now() - began, { ...this.parts, onEvict });
    this.resident.set(key, loaded);
    this.parts.memory.add(loaded);
    return tier;
  }
}
