import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';
import type { IndexQueue } from '@hermes/skill-index';
import { beginStage } from '@hermes/tracing';

/** The same queue, whose jobs are timed, and run in the trace of the request that added them. */
export function observed(platform: Platform, queue: IndexQueue): IndexQueue {
  const metrics = metricsOf(platform);
  return {
    ...queue,
    work: (handle) =>
      queue.work(async (job) => {
        const { origin, queuedAt } = job;
        const skills = job.skills.length + job.sources.length;
        if (origin) {
          const { traceId, parentId: spanId, unsampled, team, user } = origin;
          const context = { traceId, spanId, unsampled, owner: team ? { team, user } : undefined };
          await beginStage(platform, 'index', context)
            .note({ skills })
            .run(() => handle(job));
        } else await handle(job);
        if (skills > 0 && queuedAt > 0)
          metrics.add('index_lag_seconds', {}, Math.max(0, Date.now() - queuedAt) / 1000);
      }),
  };
}
