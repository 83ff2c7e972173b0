import { dirname, join } from 'node:path';

import type { LocalChange, LocalSkills } from '@hermes/local-skills';
import type { ExecutorService, Skill } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import { formatWarning } from '@hermes/skill-format';
import { IndexFollower, type IndexChange, type SkillIndex } from '@hermes/skill-index';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { Logger } from '@hermes/telemetry';
import { NEEDS_PYTHON, programsOf, unmetRequirement } from './availability.js';
import type { Catalog, Entry } from './catalog.js';
import { RUNTIME } from './parts.js';

export interface FeedOptions {
  local: LocalSkills;
  index: SkillIndex;
  executor: Client<typeof ExecutorService>;
  /** The user's own skills have replaced the starter skills, of which only the file tools remain. */
  startersReplaced: boolean;
  logger: Logger;
}

const PROBLEMS_SHOWN = 10;
const NAMES_SHOWN = 5;
const FILE_SKILL_FOLDERS = BUILT_IN_FILE_SKILLS.map((name) => join(STARTER_SKILLS_FOLDER, name));

/** Keeps a catalog current with the local paths and the index of published skills. */
export class CatalogFeed {
  private readonly follower: IndexFollower;
  /** The id that each origin's skill has in the catalog, where a local and a published one wanted the same. */
  private readonly ids = new Map<string, string>();
  private readonly reported = new Set<string>();
  private applied: Promise<void> = Promise.resolve();

  constructor(
    private readonly catalog: Catalog,
    private readonly options: FeedOptions,
  ) {
    const onChange = (change: IndexChange): Promise<void> => this.inTurn(() => this.applyPublished(change));
    this.follower = new IndexFollower({ index: options.index, logger: options.logger, onChange });
  }

  async start(): Promise<void> {
    const { local, logger } = this.options;
    local.start((change) => {
      this.inTurn(() => this.applyLocal(change)).catch((err: unknown) =>
        logger.error({ err }, 'Local skills were not loaded'),
      );
    });
    await this.follower.catchUp();
    await this.applied;
    this.follower.start();
  }

  /** Makes sure that a request sees what changed before it. An index that announces changes is not waited for. */
  async refresh(): Promise<void> {
    const { local, index } = this.options;
    await Promise.all([local.refresh(), index.subscribe ? undefined : this.follower.catchUp()]);
    await this.applied;
  }

  async close(): Promise<void> {
    await this.follower.close();
  }

  private inTurn(apply: () => Promise<void>): Promise<void> {
    const done = this.applied.then(apply);
    this.applied = done.catch(() => {});
    return done;
  }

  private async applyLocal({ put, removed, problems }: LocalChange): Promise<void> {
    const isFileSkill = (skill: Skill): boolean => FILE_SKILL_FOLDERS.includes(dirname(skill.source));
    const entries = put.map((skill) => ({
      skill,
      builtIn: this.options.startersReplaced && isFileSkill(skill),
    }));
    await this.apply('local', entries, removed);
    for (const skill of put.filter(isFileSkill)) this.catalog.fileSkills.add(skill.id);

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

  /** After its one wait it runs to the end, so no request sees half of a change. */
  private async apply(origin: string, put: Omit<Entry, 'unavailable'>[], removed: string[]): Promise<void> {
    const programs = [...new Set(put.flatMap(({ skill }) => programsOf(skill)))];
    const machine = await this.options.executor.inspect({ programs }, { caller: RUNTIME });
    for (const id of [...removed, ...put.map(({ skill }) => skill.id)]) {
      const given = this.ids.get(`${origin}:${id}`);
      if (given !== undefined) this.catalog.remove(given);
      this.ids.delete(`${origin}:${id}`);
    }
    const withoutPython: string[] = [];
    for (const entry of put) {
      const id = this.catalog.has(entry.skill.id) ? `${entry.skill.id}~${origin}` : entry.skill.id;
      const unavailable = unmetRequirement(entry.skill, machine);
      if (unavailable === NEEDS_PYTHON) withoutPython.push(id);
      this.ids.set(`${origin}:${entry.skill.id}`, id);
      this.catalog.put({
        ...entry,
        skill: id === entry.skill.id ? entry.skill : { ...entry.skill, id },
        unavailable,
      });
    }
    if (withoutPython.length > 0) {
      const names =
        withoutPython.sort().slice(0, NAMES_SHOWN).join(', ') +
        (withoutPython.length > NAMES_SHOWN ? ', …' : '');
      this.options.logger.warn(`Python 3.9 or later was not found, so these skills are hidden: ${names}`);
    }
  }
}
