import type { StatsService } from '@hermes/proto';
import { requireRole, type Service } from '@hermes/rpc';
import { cacheOf } from '@hermes/tiers';
import { traceStoreOf } from '@hermes/tracing';
import type { Parts } from '../parts.js';
import { adviseOnMemory, callsIn, LEAST_CALLS } from './memory-advice.js';
import { readTrace } from './read-trace.js';
import { recordedUse } from './recorded-use.js';
import { sumTiers } from './sum-tiers.js';
import { adviseOnThreshold, LEAST_USES, routedTurnsIn } from './threshold-advice.js';

/** How many of the latest turns and direct calls each is worked out from. */
const FOR_FIGURES = 2000;
const FOR_ADVICE = 5000;

export function createStatsService(parts: Parts): Service<typeof StatsService> {
  const { platform, config, catalog } = parts;
  const traces = traceStoreOf(platform);
  return {
    getTrace: (request, call) => readTrace(platform, request, call),

    async getStats(_request, call) {
      requireRole(call.caller, 'admin', "see the runtime's figures");
      await parts.refresh();
      const [tiers, cache, segments] = await Promise.all([
        sumTiers(platform, call),
        cacheOf(platform)
          .then((opened) => opened?.contents?.())
          .catch(() => undefined),
        traces.latest(FOR_FIGURES),
      ]);
      const budgetBytes = config.skill_runtime.cache_layer.max_size_mb * 2 ** 20;
      return {
        ...tiers,
        cache: cache && { ...cache, budgetBytes },
        skills: catalog.count,
        recorded: await recordedUse(parts, segments),
      };
    },

    async getAdvice(_request, call) {
      requireRole(call.caller, 'admin', 'get advice on the settings');
      const [{ executors }, newestFirst] = await Promise.all([
        sumTiers(platform, call),
        traces.latest(FOR_ADVICE),
      ]);
      const segments = newestFirst.reverse();
      const [calls, turns] = [callsIn(segments).slice(-FOR_ADVICE), routedTurnsIn(segments)];
      const uses = turns.flatMap(({ used }) => used).length;
      const { memory_layer: layer, skill_router: router } = config.skill_runtime;
      const memory = await adviseOnMemory(calls, layer, { executors, signal: call.signal });
      const threshold = adviseOnThreshold(turns, router.threshold);
      const notes = [
        !memory &&
          `Too little use to advise on memory: it takes ${LEAST_CALLS} skill calls, and the traces hold ${calls.length}.`,
        !threshold &&
          `Too little use to advise on the threshold: it takes ${LEAST_USES} skills chosen by a model, and the traces hold ${uses}.`,
        config.tracing.keep_days === 0 && 'No use is recorded, as tracing.keep_days is 0.',
      ];
      return { memory, threshold, notes: notes.filter((note) => note !== false) };
    },
  };
}
