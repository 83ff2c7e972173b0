import { dirname, join } from 'node:path';

import { create } from '@bufbuild/protobuf';
import type { LocalChange, LocalSkills } from '@hermes/local-skills';
import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';
import { IndexEntrySchema, type ExecutorService, type InspectResponse, type Skill } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import { formatWarning } from '@hermes/skill-format';
import { ALL_TEAMS, IndexFollower, type IndexChange, type SkillIndex } from '@hermes/skill-index';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { Logger } from '@hermes/telemetry';
import { hasNeeds, NEEDS_PYTHON, programsOf, unmetRequirement } from './availability.js';
import type { Catalog, Entry } from './catalog.js';
import { McpFollower, type ToolChange } from './mcp-follower.js';
import { RUNTIME } from '../parts.js';

export interface FeedOptions {
  platform: Platform;
  local: LocalSkills;
  index: SkillIndex;
  executor: Client<typeof ExecutorService>;
  /** The user's own skills have replaced the starter skills, of which only the file tools remain. */
  startersReplaced: boolean;
  logger: Logger;
}

type Offer = Omit<Entry, 'unavailable'>;

const INSPECT_MS = 10_000;
const RETRY_MS = 500;
const PROBLEMS_SHOWN = 10;
const NAMES_SHOWN = 5;
const FILE_SKILL_FOLDERS = BUILT_IN_FILE_SKILLS.map((name) => join(STARTER_SKILLS_FOLDER, name));

/** Keeps a catalog current with the local paths, the index of published skills and the MCP servers. */
export class CatalogFeed {
  private readonly follower: IndexFollower;
  /** The id that each origin's skill has in the catalog, where a local and a published one wanted the same. */
  private readonly ids = new Map<string, string>();
  private readonly mcp: McpFollower;
  /** By id, the skills whose needs no executor has yet been asked about. They are listed, but not offered. */
  private readonly uninspected = new Map<string, Offer>();
  private retry: NodeJS.Timeout | undefined;
  private closed = false;
  private readonly reported = new Set<string>();
  private applied: Promise<void> = Promise.resolve();

  constructor(
    private readonly catalog: Catalog,
    private readonly options: FeedOptions,
  ) {
    const onChange = (change: IndexChange): Promise<void> => this.inTurn(() => this.applyPublished(change));
    this.follower = new IndexFollower({ index: options.index, logger: options.logger, onChange });
    this.mcp = new McpFollower(options.platform, (change) => this.inTurn(() => this.applyTools(change)));
  }

  async start(): Promise<void> {
    const { local, logger } = this.options;
    local.start((change) => {
      this.inTurn(() => this.applyLocal(change)).catch((err: unknown) =>
        logger.error({ err }, 'Local skills were not loaded'),
      );
    });
    // A one-shot command may wait for servers, so it does that only if it comes to need a skill.
    await Promise.all([this.follower.catchUp(), this.options.platform.stays ? this.mcp.load() : undefined]);
    await this.applied;
    this.follower.start();
    const metrics = metricsOf(this.options.platform);
    metrics.onScrape(() => metrics.set('index_age_seconds', {}, this.follower.ageMs / 1000));
  }

  /** Makes sure that a request sees what changed before it. An index that announces changes is not waited for. */
  async refresh(): Promise<void> {
    const { local, index } = this.options;
    await Promise.all([
      local.refresh(),
      this.mcp.load(),
      index.subscribe && this.follower.loaded ? undefined : this.follower.catchUp(),
    ]);
    await this.applied;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.retry);
    this.mcp.close();
    await this.follower.close();
  }

  private inTurn(apply: () => Promise<void>): Promise<void> {
    const done = this.applied.then(apply);
    this.applied = done.catch(() => {});
    return done;
  }

  private async applyLocal({ put, removed, problems }: LocalChange): Promise<void> {
    const entries = put.map((skill) => ({
      skill,
      builtIn: this.options.startersReplaced && isFileSkill(skill),
    }));
    await this.apply('local', entries, removed);

    this.catalog.problems = problems;
    const unseen = problems.map(formatWarning).filter((text) => !this.reported.has(text));
    for (const text of unseen) this.reported.add(text);
    for (const text of unseen.slice(0, PROBLEMS_SHOWN)) this.options.logger.warn(`Not loaded: ${text}`);
    if (unseen.length > PROBLEMS_SHOWN) {
      this.options.logger.warn(
        `${unseen.length - PROBLEMS_SHOWN} more were not loaded; "hsr skills check" lists them all.`,
      );
    }
  }

  private applyPublished({ put, removed }: IndexChange): Promise<void> {
    const entries = put.flatMap((published) =>
      published.stable ? [{ skill: published.stable, published, builtIn: false }] : [],
    );
    return this.apply('published', entries, removed);
  }

  private applyTools({ server, teams, put, removed }: ToolChange): Promise<void> {
    const entries = put.map((skill) => ({
      skill,
      published: teams.includes(ALL_TEAMS)
        ? undefined
        : create(IndexEntrySchema, { id: skill.id, sharedWith: teams, stable: skill }),
      builtIn: false,
    }));
    return this.apply(`mcp-${server}`, entries, removed);
  }

  /** After its one wait it runs to the end, so no request sees half of a change. */
  private async apply(origin: string, put: Offer[], removed: string[]): Promise<void> {
    const machine = await this.inspect(put);
    for (const id of [...removed, ...put.map(({ skill }) => skill.id)]) {
      const given = this.ids.get(`${origin}:${id}`);
      if (given === undefined) continue;
      this.catalog.remove(given);
      this.uninspected.delete(given);
      this.ids.delete(`${origin}:${id}`);
    }
    const named = put.map((offer) => {
      const { skill } = offer;
      const id = this.catalog.has(skill.id) ? `${skill.id}~${origin}` : skill.id;
      this.ids.set(`${origin}:${skill.id}`, id);
      return id === skill.id ? offer : { ...offer, skill: { ...skill, id } };
    });
    this.offer(named, machine);
  }

  private offer(offers: Offer[], machine: InspectResponse | undefined): void {
    const withoutPython: string[] = [];
    for (const offer of offers) {
      const { skill } = offer;
      const unavailable = unmetRequirement(skill, machine);
      if (unavailable === NEEDS_PYTHON) withoutPython.push(skill.id);
      if (unavailable && !machine) this.uninspected.set(skill.id, offer);
      else this.uninspected.delete(skill.id);
      this.catalog.put({ ...offer, unavailable });
      if (isFileSkill(skill)) this.catalog.fileSkills.add(skill.id);
    }
    this.retryLater();
    if (withoutPython.length > 0) {
      const names =
        withoutPython.sort().slice(0, NAMES_SHOWN).join(', ') +
        (withoutPython.length > NAMES_SHOWN ? ', …' : '');
      this.options.logger.warn(`Python 3.9 or later was not found, so these skills are hidden: ${names}`);
    }
  }

  /** Undefined if no executor answers, or none need be asked. */
  private async inspect(offers: Offer[]): Promise<InspectResponse | undefined> {
    const { executor, logger, platform } = this.options;
    if (!offers.some(({ skill }) => hasNeeds(skill))) return undefined;
    const programs = [...new Set(offers.flatMap(({ skill }) => programsOf(skill)))];
    const timeoutMs = platform.stays ? INSPECT_MS : undefined;
    return executor.inspect({ programs }, { caller: RUNTIME, timeoutMs }).catch((err: unknown) => {
      if (this.uninspected.size === 0)
        logger.warn({ err }, 'Skills that need a program wait for an executor');
      return undefined;
    });
  }

  /** Outside the queue of changes, so that no request waits for an executor that is away. */
  private retryLater(): void {
    if (this.retry || this.closed || this.uninspected.size === 0 || !this.options.platform.stays) return;
    const retry = async (): Promise<void> => {
      const asked = [...this.uninspected.values()];
      const machine = await this.inspect(asked);
      this.retry = undefined;
      const unchanged = asked.filter((offer) => this.uninspected.get(offer.skill.id) === offer);
      if (!this.closed) this.offer(machine ? unchanged : [], machine);
    };
    this.retry = setTimeout(() => void retry(), RETRY_MS).unref();
  }
}

function isFileSkill(skill: Skill): boolean {
  return FILE_SKILL_FOLDERS.includes(dirname(skill.source));
}
