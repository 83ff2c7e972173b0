import { Catalog } from './catalog.js';
import { clausesOf } from './clauses.js';
import { decide } from './decide.js';
import { gatherEvidence, type Evidence } from './evidence.js';
import { explain, type Explanation } from './explain.js';
import { examplesLostTo, type LostExample } from './guard.js';
import { Meanings, type MeaningOptions } from './meanings.js';
import { abridge } from './query-terms.js';
import { TeamLessons } from './team-lessons.js';
import type { Lesson, RoutableSkill, Route, RouteRequest } from './types.js';
import WEIGHTS from './weights.json' with { type: 'json' };

export interface RouterOptions {
  /** The most skills selected for one intent. */
  topK: number;
  /** The least confidence of a selected skill. */
  threshold: number;
  /** Without this the router uses keywords alone. The caller closes the embedder and the store. */
  vectors?: MeaningOptions;
}

/** Finds the skills that a request needs. docs/routing.md explains how. */
export class Router {
  readonly #options: RouterOptions;
  readonly #catalog = new Catalog();
  readonly #lessons = new Map<string, TeamLessons>();
  readonly #meanings: Meanings | undefined;

  constructor(options: RouterOptions) {
    this.#options = options;
    this.#meanings = options.vectors && new Meanings(options.vectors);
  }

  /** Adds a skill, or replaces the one with its id. `writtenExamples` are requests that a model wrote for it. */
  put(skill: RoutableSkill, writtenExamples?: string[]): void {
    this.#catalog.put(skill, writtenExamples);
  }

  remove(id: string): void {
    this.#catalog.remove(id);
  }

  /** Takes effect at once for keywords, and for meaning after the next `loadVectors`. */
  learn(lesson: Lesson): void {
    const lessons = this.#lessons.get(lesson.team) ?? new TeamLessons();
    this.#lessons.set(lesson.team, lessons);
    const { added, dropped } = lessons.add(lesson);
    this.#meanings?.noteLessons(added, dropped);
  }

  /** Drops all that a team has taught. The stored vectors of those lessons go at the next `loadVectors`. */
  unlearn(team: string): void {
    this.#meanings?.noteLessons(undefined, this.#lessons.get(team)?.all ?? []);
    this.#lessons.delete(team);
  }

  /**
   * Fetches the stored vectors of those skills that lack one, by default of all, and computes those of new lessons.
   * Returns how many skills still wait for theirs. It costs nothing when none do, and routing goes on if it throws.
   */
  async loadVectors(signal?: AbortSignal, ids?: string[]): Promise<number> {
    if (!this.#meanings) return 0;
    const catalog = this.#catalog;
    const entries = ids?.filter((id) => this.awaitsVector(id)).map((id) => catalog.entryOf(id)!);
    await this.#meanings.loadSkills(entries ?? [...catalog.awaitingVector], catalog, signal);
    await this.#meanings.loadLessons(signal);
    return catalog.awaitingVector.size;
  }

  awaitsVector(id: string): boolean {
    const entry = this.#catalog.entryOf(id);
    return entry !== undefined && this.#catalog.awaitingVector.has(entry);
  }

  async route(request: RouteRequest): Promise<Route> {
    return this.#decide(await this.evidence(request), request.limit);
  }

  /** Why a skill was or was not offered. Undefined for one that is unknown or not visible. */
  async explain(request: RouteRequest, id: string): Promise<Explanation | undefined> {
    const limit = Math.max(request.limit, 100);
    const evidence = await this.evidence({ ...request, limit });
    if (this.#catalog.slotOf(id) === undefined || request.visible?.(id) === false) return undefined;
    return explain(id, {
      query: request.query,
      evidence,
      route: this.#decide(evidence, limit),
      catalog: this.#catalog,
    });
  }

  /**
   * The publish guard: the example requests that rank their own skill first now, and would rank `candidate`
   * first instead. It compares by keywords, as the candidate has no vector yet, and leaves the router as it was.
   */
  examplesLostTo(
    candidate: RoutableSkill,
    caller: Pick<RouteRequest, 'team' | 'visible'>,
  ): Promise<LostExample[]> {
    const firstFor = (query: string, visible: (id: string) => boolean) => {
      const sources = {
        catalog: this.#catalog,
        clauses: clausesOf(query),
        meaning: undefined,
        lessons: undefined,
      };
      return this.#decide(gatherEvidence({ query, team: caller.team, visible, limit: 1 }, sources), 1)
        .ranked[0]?.id;
    };
    return examplesLostTo(candidate, { catalog: this.#catalog, visible: caller.visible, firstFor });
  }

  /** The measures that `route` decides on. The weights are fitted to these. */
  async evidence(request: RouteRequest): Promise<Evidence> {
    const query = abridge(request.query);
    const clauses = clausesOf(query);
    const meaning = await this.#meanings?.ofQuery(query, clauses);
    // Nothing waits from here on, so the catalog cannot change under a request.
    const lessons = this.#lessons.get(request.team);
    return gatherEvidence({ ...request, query }, { catalog: this.#catalog, clauses, meaning, lessons });
  }

  #decide(evidence: Evidence, limit: number): Route {
    const { topK, threshold } = this.#options;
    return decide(evidence, WEIGHTS, { topK, threshold, limit });
  }
}
