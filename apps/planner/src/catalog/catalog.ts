import { auditOf } from '@hermes/audit';
import { CatalogSize } from '@hermes/context';
import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { asSeenBy, isAllowed } from '@hermes/policy';
import type { Caller, IndexEntry, Skill, Warning } from '@hermes/proto';
import type { HistoryMessage, Route } from '@hermes/router';
import { canUse, versionFor } from '@hermes/skill-index';
import { closest } from 'fastest-levenshtein';
import type { Routing } from '../routing/routing.js';
import { Listing } from './listing.js';
import { Rules } from './rules.js';

/** One id's skill, without its instructions: those stay in the tiers. */
export interface Entry {
  skill: Skill;
  /** Who may use a published skill, and its canary. Every team may use a local one. */
  published?: IndexEntry;
  /** Why it is not offered here. Empty if it is. */
  unavailable: string;
  /** A built-in file tool beside someone's own skills: turns have it, but it is not listed or routed to. */
  builtIn: boolean;
  /** `local`, `published` or `mcp-<server>`. */
  origin: string;
}

export type Offer = Omit<Entry, 'unavailable'>;

/** A planner's own copy of every skill's metadata. Each way in takes the caller, and filters by it. */
export class Catalog {
  /** Local files that could not be loaded. */
  problems: Warning[] = [];
  /** The skills through which a model reads and writes the workspace. */
  readonly fileSkills = new Set<string>();
  /** By id, the skills whose needs no executor has yet been asked about. They are listed, but not offered. */
  readonly uninspected = new Map<string, Offer>();
  /** Grows with each change. */
  version = 0;
  readonly rules = new Rules();
  readonly size = new CatalogSize();
  private readonly entries = new Map<string, Entry>();
  private readonly listing = new Listing();
  private listed = 0;

  constructor(
    readonly routing: Routing,
    private readonly platform: Platform,
  ) {}

  /** `entry.skill` comes with its instructions, which are indexed and then let go. */
  put({ skill, published, unavailable, builtIn, origin }: Entry): void {
    const light = withoutBody(skill);
    const { id } = light;
    this.withdraw(id);
    if (!unavailable && !builtIn) this.routing.put(skill, light);
    else this.routing.remove(id);
    if (!unavailable) this.rules.put(id, published?.canary ? [skill, published.canary] : [skill]);
    this.size.note(skill);

    const canary = published?.canary && withoutBody(published.canary);
    const kept = published && compact({ ...published, stable: light, canary });
    this.entries.set(id, { skill: light, published: kept, unavailable, builtIn, origin });
    if (builtIn) return;
    this.listing.add(id, published);
    this.listed++;
  }

  remove(id: string): void {
    this.withdraw(id);
    this.entries.delete(id);
    this.routing.remove(id);
    this.size.forget(id);
  }

  /** The built-in file tools apart. */
  get count(): number {
    return this.listed;
  }

  has(id: string): boolean {
    return this.entries.has(id);
  }

  originOf(id: string): string | undefined {
    return this.entries.get(id)?.origin;
  }

  /** The entry with the version and the effect that this caller gets. A team's own skills go by their bare names too. */
  find(id: string, caller: Caller): Entry | undefined {
    const entry = this.visible(id, caller) ?? this.visible(`${caller.team}/${id}`, caller);
    if (!entry?.published) return entry;
    const skill = asSeenBy(versionFor(entry.published, caller), caller, this.platform.config.security);
    return skill === entry.skill ? entry : { ...entry, skill };
  }

  /** Those of the ids that the caller can use now. */
  usable(ids: string[], caller: Caller): Skill[] {
    return ids.flatMap((id) => {
      const entry = this.find(id, caller);
      return entry && !entry.unavailable ? [entry.skill] : [];
    });
  }

  /** Like `find`, but throws an error that helps to pick another. Another team's skill is simply not there. */
  async require(id: string, caller: Caller): Promise<Entry> {
    const entry = this.find(id, caller);
    if (entry) return entry;
    // Noted whether or not it exists, as callers can read their own records.
    auditOf(this.platform).note(caller, 'decision', id, {
      decision: 'refuse',
      reason: 'unknown or no right',
    });
    const { ranked } = await this.routing.router.route({
      query: id,
      limit: 5,
      team: caller.team,
      visible: this.visibleTo(caller),
    });
    const near =
      ranked.length > 0
        ? ` Did you mean "${closest(
            id,
            ranked.map((skill) => skill.id),
          )}"?`
        : '';
    throw new HermesError('not_found', `There is no skill "${id}".${near}`);
  }

  /** By id, those with unmet requirements included. */
  *list(caller: Caller, after = ''): Generator<Entry> {
    for (const id of this.listing.after(after, caller.team))
      if (this.visible(id, caller)) yield this.find(id, caller)!;
  }

  /** Whether an executor has yet to be asked about a skill of the caller's. */
  awaitsExecutor(caller: Caller): boolean {
    return [...this.uninspected.keys()].some((id) => this.visible(id, caller)?.builtIn === false);
  }

  *offered(caller: Caller): Generator<Skill> {
    for (const { skill, unavailable } of this.list(caller)) if (!unavailable) yield skill;
  }

  async route(
    request: { query: string; history?: HistoryMessage[]; limit: number },
    caller: Caller,
  ): Promise<Route> {
    await this.routing.prepare();
    const { team, roles, allowedSkills } = caller;
    // All of the caller that `visible` reads.
    const audience = JSON.stringify([team, roles, allowedSkills]);
    return this.routing.router.route({ ...request, team, audience, visible: this.visibleTo(caller) });
  }

  visibleTo(caller: Caller): (id: string) => boolean {
    return (id) => this.visible(id, caller) !== undefined;
  }

  /** Takes a skill out of all that its next version would not simply overwrite. */
  private withdraw(id: string): void {
    this.version++;
    const entry = this.entries.get(id);
    if (!entry) return;
    this.rules.remove(id);
    this.fileSkills.delete(id);
    this.uninspected.delete(id);
    if (entry.builtIn) return;
    this.listing.remove(id, entry.published);
    this.listed--;
  }

  private visible(id: string, caller: Caller): Entry | undefined {
    const entry = this.entries.get(id);
    if (!entry || (entry.published && !canUse(entry.published, caller))) return undefined;
    return isAllowed(entry.skill, caller, this.platform.config.security) ? entry : undefined;
  }
}

/** With a body it is copied, as a string cut from a file would keep all of the file in memory. */
function withoutBody(skill: Skill): Skill {
  return compact(skill.body ? structuredClone({ ...skill, body: '' }) : skill);
}

const NONE = Object.freeze([]);

/** A decoded message's lists, though mostly empty, are a third of its size: each has room to grow. */
function compact<T extends object>(message: T): T {
  const copy = { ...message };
  for (const key in copy) {
    const value = copy[key];
    if (Array.isArray(value)) copy[key] = (value.length > 0 ? value.slice() : NONE) as typeof value;
  }
  return copy;
}
