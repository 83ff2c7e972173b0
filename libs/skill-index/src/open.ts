import { join } from 'node:path';
import { create } from '@bufbuild/protobuf';
import type { Config } from '@hermes/config';
import { shared, type Platform } from '@hermes/platform';
import { IndexJobSchema, JobOriginSchema, type IndexJob } from '@hermes/proto';
import { currentTrace } from '@hermes/telemetry';
import { openIndexQueue, type IndexQueue } from './index-queue.js';
import { openLocalIndex } from './local-index.js';
import { openRedisIndex } from './redis-index.js';
import type { SkillIndex } from './skill-index.js';

/** The index is in Redis whenever the cache tier names one, even if memcached holds the cache. */
export function sharedIndexOf({
  skill_runtime: { cache_layer: cache },
}: Config): { url: string; key: string } | undefined {
  return cache.backend !== 'local' && cache.redis_url
    ? { url: cache.redis_url, key: cache.meta_index_key }
    : undefined;
}

export const indexOf = shared(async (platform): Promise<SkillIndex> => {
  const redis = sharedIndexOf(platform.config);
  return redis
    ? openRedisIndex({ ...redis, store: storeNameOf(platform) })
    : openLocalIndex(platform.dataDir);
});

/** A one-shot command runs its own index jobs, so that they are done when it returns. */
export const indexQueueOf = shared(({ config, stays, logger }): IndexQueue => {
  const queue = openIndexQueue({ redis: stays ? sharedIndexOf(config) : undefined, logger });
  return { ...queue, add: (job, options) => queue.add(stamped(job), options) };
});

/** The job, with the time and the trace in which it is added. */
function stamped(job: Parameters<IndexQueue['add']>[0]): IndexJob {
  const { traceId, spanId: parentId, unsampled, owner } = currentTrace() ?? {};
  const origin = traceId ? { traceId, parentId, unsampled, team: owner?.team, user: owner?.user } : undefined;
  return {
    ...create(IndexJobSchema, job),
    queuedAt: Date.now(),
    origin: origin && create(JobOriginSchema, origin),
  };
}

export async function indexIsWhole(index: SkillIndex): Promise<boolean> {
  return (await index.head().catch(() => undefined))?.whole === true;
}

/** The same for every replica of one store, though they may reach a bucket by different addresses. */
function storeNameOf({ config, dataDir }: Platform): string {
  const store = config.skill_runtime.persistence_layer;
  const withoutCredentials = store.git_repo?.replace(/\/\/[^/]*@/, '//');
  const place = {
    file: store.local_path ?? join(dataDir, 'store'),
    git: withoutCredentials,
    s3: store.s3.bucket,
  };
  return `${store.backend}:${place[store.backend]}`;
}
