import { vectorsOf } from '@hermes/embeddings';
import { localSkillsOf } from '@hermes/local-skills';
import { modelOf } from '@hermes/model';
import type { App, Platform } from '@hermes/platform';
import { CatalogService, EnrichService, ExecutorService, PlannerService } from '@hermes/proto';
import { lessonsOf } from '@hermes/router';
import { createClient, served } from '@hermes/rpc';
import { sessionsOf } from '@hermes/sessions';
import { indexOf } from '@hermes/skill-index';
import { skillUsageOf } from '@hermes/skill-usage';
import { fileBytesOf } from '@hermes/workspace';
import { startApprovals } from './approvals/index.js';
import { startBatches } from './batches/index.js';
import { CatalogFeed } from './catalog/catalog-feed.js';
import { createCatalogService } from './catalog/catalog-service.js';
import { Catalog } from './catalog/catalog.js';
import { indexSeenBy } from './catalog/index-seen.js';
import { startMemory } from './memory/index.js';
import { RUNTIME, type Parts } from './parts.js';
import { createPlannerService } from './planner-service.js';
import { startProxy } from './proxy/index.js';
import { Routing } from './routing/routing.js';
import { startSessions } from './sessions/index.js';
import { startStats } from './stats/index.js';
import { observedModel } from './stats/observed-model.js';
import { warmUp } from './turn/prewarm.js';

/** Resolves once the start-up skills are searchable. */
export async function startPlanner(platform: Platform): Promise<App> {
  const { config, skills, stays, logger, peers } = platform;
  const index = await indexOf(platform);
  const executor = createClient(ExecutorService, peers);
  const sources = {
    ...{ platform, config, stays, logger, index, executor },
    local: localSkillsOf(platform),
    vectors: await vectorsOf(platform),
    lessons: lessonsOf(platform),
    builder: createClient(EnrichService, peers),
    startersReplaced: skills.length > 0,
  };
  const catalog = new Catalog(platform.own(new Routing(sources)), platform);
  const feed = platform.own(new CatalogFeed(catalog, sources));
  const { model, advice } = modelOf(platform);
  const parts: Parts = {
    ...{ platform, config, logger, index, executor, catalog, advice },
    refresh: () => feed.refresh(),
    model: model && observedModel(platform, model),
    files: fileBytesOf(platform),
    sessions: sessionsOf(platform),
    usage: skillUsageOf(platform),
  };
  await feed.start();
  if (stays) warmUp(parts);

  const services = [
    served(PlannerService, createPlannerService(parts)),
    served(CatalogService, createCatalogService(parts)),
  ];
  for (const start of [startSessions, startMemory, startApprovals, startProxy, startBatches, startStats]) {
    services.push(...(await start(parts)));
  }
  const indexSeen = indexSeenBy(platform);
  let inspected = false;
  return {
    services,
    async whyNotReady() {
      if (!(await indexSeen())) return 'The index of skills cannot be reached, or is still being built.';
      inspected ||= !catalog.awaitsExecutor(RUNTIME);
      return inspected ? undefined : 'No executor has answered yet.';
    },
  };
}
