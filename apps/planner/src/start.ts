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
import { indexSeenBy } from './catalog/index-seen.js';
import { startMemory } from './memory/index.js';
import { RUNTIME } from './parts.js';
import { createPlanner } from './planner.js';
import { startProxy } from './proxy/index.js';
import { startSessions } from './sessions/index.js';
import { startStats } from './stats/index.js';
import { observedModel } from './stats/observed-model.js';

/** Resolves once the start-up skills are searchable. */
export async function startPlanner(platform: Platform): Promise<App> {
  const { config, skills, stays, logger, peers } = platform;
  const index = await indexOf(platform);
  const { model, advice } = modelOf(platform);
  const planner = createPlanner({
    ...{ platform, config, stays, logger, index },
    ...{ model: model && observedModel(platform, model), advice },
    files: fileBytesOf(platform),
    local: localSkillsOf(platform),
    vectors: await vectorsOf(platform),
    lessons: lessonsOf(platform),
    sessions: sessionsOf(platform),
    usage: skillUsageOf(platform),
    executor: createClient(ExecutorService, peers),
    builder: createClient(EnrichService, peers),
    startersReplaced: skills.length > 0,
  });
  await platform.own(planner).ready;
  if (stays) await planner.warmUp();

  const services = [served(PlannerService, planner.turns), served(CatalogService, planner.catalog)];
  for (const start of [startSessions, startMemory, startApprovals, startProxy, startBatches, startStats]) {
    services.push(...(await start(planner.parts)));
  }
  const indexSeen = indexSeenBy(platform);
  let inspected = false;
  return {
    services,
    async whyNotReady() {
      if (!(await indexSeen())) return 'The index of skills cannot be reached, or is still being built.';
      inspected ||= !planner.parts.catalog.awaitsExecutor(RUNTIME);
      return inspected ? undefined : 'No executor has answered yet.';
    },
  };
}
