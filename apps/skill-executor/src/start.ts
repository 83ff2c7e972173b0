import { create } from '@bufbuild/protobuf';
import type { Resolver } from '@hermes/grants';
import { localSkillsOf } from '@hermes/local-skills';
import { metricsOf } from '@hermes/metrics';
import type { App, Platform } from '@hermes/platform';
import { CallerSchema, ExecutorService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { skillStoreOf } from '@hermes/skill-store';
import { cacheOf, createEvictionPolicy, MemoryTier } from '@hermes/tiers';
import { fileBytesOf } from '@hermes/workspace';
import { createExecutor } from './executor.js';
import { startMcp } from './mcp/index.js';
import { setTierMetrics } from './metrics.js';

/** It uses only the store and the cache, so that it can run with one team's credentials. */
export async function startExecutor(platform: Platform, resolve?: Resolver): Promise<App> {
  const { config, dataDir, logger } = platform;
  const layer = config.skill_runtime.memory_layer;
  const memory = new MemoryTier({
    budgetBytes: layer.max_size_mb * 2 ** 20,
    policy: createEvictionPolicy(layer.eviction_policy),
  });
  const executor = createExecutor({
    ...{ platform, config, dataDir, logger, memory, resolve },
    local: localSkillsOf(platform),
    store: skillStoreOf(platform),
    cache: await cacheOf(platform),
    files: fileBytesOf(platform),
  });
  const metrics = metricsOf(platform);
  const self = createClient(ExecutorService, platform.peers);
  const call = { caller: create(CallerSchema) };
  metrics.onScrape(async () => setTierMetrics(metrics, await self.getTierStats({}, call)));
  return {
    services: await startMcp(platform, memory, platform.own(executor).service),
    // Asked only of an executor that runs alone: `hsr serve` is of use with no sandbox.
    whyNotReady: async () => (await self.inspect({}, call)).isolationProblem || undefined,
  };
}
