import { join } from 'node:path';
import { shared } from '@hermes/platform';
import type { Cache } from './cache.js';
import { openDiskCache } from './disk.js';
import { openMemcached } from './memcached.js';
import { openRedisCache } from './redis.js';

export const cacheOf = shared(async ({ config, dataDir }): Promise<Cache | undefined> => {
  const cache = config.skill_runtime.cache_layer;
  if (!cache.enabled) return undefined;
  const limits = { maxBytes: cache.max_size_mb * 2 ** 20, ttlSeconds: cache.default_ttl };
  switch (cache.backend) {
    case 'local':
      return openDiskCache({ folder: join(dataDir, 'cache'), ...limits });
    case 'redis':
      return openRedisCache({ url: cache.redis_url ?? '', namespace: cache.meta_index_key, ...limits });
    case 'memcached':
      return openMemcached({ url: cache.memcached_url ?? '', ...limits });
  }
});
