import { HermesError } from '@hermes/errors';
import type { CatalogService, PlannerService } from '@hermes/proto';

import type { Service } from '@hermes/rpc';
import { workspacePath } from '@hermes/workspace';
import { CatalogFeed, type FeedOptions } from './catalog/catalog-feed.js';
import { createCatalogService } from './catalog/catalog-service.js';
import { Catalog } from './catalog/catalog.js';
import { attach, checkSessionId } from './turn/conversation.js';
import { runSkill } from './calls/direct-run.js';
import { RUNTIME, type Parts } from './parts.js';
import { prewarm } from './turn/prewarm.js';
import { Routing, type RoutingOptions } from './routing/routing.js';
import { runTurn } from './turn/turn.js';

export type PlannerOptions = Omit<Parts, 'catalog' | 'refresh'> & FeedOptions & RoutingOptions;

export interface Planner {
  turns: Service<typeof PlannerService>;
  catalog: Service<typeof CatalogService>;
  /** Resolves once the start-up skills are searchable. Requests wait for it by themselves. */
  ready: Promise<void>;
  parts: Parts;
  /** Starts `warmup_skills`, which is worth it only in a process that stays. */
  warmUp(): Promise<void>;
  close(): Promise<void>;
}

export function createPlanner(options: PlannerOptions): Planner {
  const { memory_layer: memory } = options.config.skill_runtime;
  const catalog = new Catalog(new Routing(options), options.platform);

  const feed = new CatalogFeed(catalog, options);
  const ready = feed.start();
  const refresh = (): Promise<void> => ready.then(() => feed.refresh());
  const parts: Parts = { ...options, catalog, refresh };

  return {
    ready,
    parts,
    catalog: createCatalogService(parts, refresh),
    turns: {
      async *runTurn(request, call) {
        await refresh();
        for await (const event of runTurn(parts, request, call)) yield { event };
      },
      runSkill: (request, call) => refresh().then(() => runSkill(parts, request, call)),
      async putFile({ sessionId, path, content }, { caller, signal }) {
        const session = await parts.sessions.open(caller, checkSessionId(sessionId), signal);
        try {
          await attach(parts, session.state, caller, [{ path, content }]);
          await session.save();
          return { file: session.state.files.find((file) => file.path === workspacePath(path)) };
        } finally {
          await session.release();
        }
      },
      async getUsage({ since }, { caller }) {
        const own = caller.roles.includes('admin') ? {} : { team: caller.team, user: caller.user };
        return { users: await parts.sessions.tokenUsage({ ...own, since }) };
      },
      async getFile({ sessionId, path }, { caller }) {
        const wanted = workspacePath(path);
        const { files = [], results = [] } = (await parts.sessions.read(caller, sessionId)) ?? {};
        const file = [...files, ...results].find((candidate) => candidate.path === wanted);
        if (!file) throw new HermesError('not_found', `The session has no file "${path}".`);
        return { content: await parts.files.get(caller.team, file) };
      },
    },
    async warmUp() {
      await ready;
      for (const id of memory.warmup_skills) {
        // A published skill is warmed as its own team would get it.
        const caller = catalog.find(id, RUNTIME) ? RUNTIME : { ...RUNTIME, team: id.split('/')[0] ?? '' };
        if (catalog.usable([id], caller).length > 0) prewarm(parts, caller, `warm-up ${id}`, [[id, 1]]);
        else options.logger.warn(`warmup_skills names "${id}", which is not a skill that can be used here.`);
      }
    },
    async close() {
      await ready.catch(() => {});
      await feed.close();
      await catalog.routing.close();
    },
  };
}
