import { create } from '@bufbuild/protobuf';
import type { Resolver } from '@hermes/grants';
import { localSkillsOf } from '@hermes/local-skills';
import { metricsOf } from '@hermes/metrics';
import type { App, Platform } from '@hermes/platform';
import { CallerSchema, ExecutorService, TierService, type DescribeTiersResponse } from '@hermes/proto';
import { createClient, served } from '@hermes/rpc';
import { skillStoreOf } from '@hermes/skill-store';
import { cacheOf, createEvictionPolicy, MemoryTier } from '@hermes/tiers';
import { fileBytesOf } from '@hermes/workspace';
import { describeTiers } from './describe-tiers.js';
import { createExecutor } from './executor.js';
import { startMcp } from './mcp/index.js';
import { setTierMetrics } from './metrics.js';
import { traced } from './traced.js';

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
  const describe = async (): Promise<DescribeTiersResponse> =>
    describeTiers(memory, await self.getTierStats({}, call));
  metrics.onScrape(async () => setTierMetrics(metrics, await describe()));
  const tiers = served(TierService, {
    async *describeTiers() {
      yield await describe();
    },
  });
  return {
    services: [
      ...(await startMcp(platform, memory, traced(platform, platform.own(executor).service))),
      tiers,
    ],
    // Asked only of an executor that runs alone: `hsr serve` is of use with no sandbox.
    whyNotReady: async () => (await self.inspect({}, call)).isolationProblem || undefined,
  };
}
