import { join } from 'node:path';
import { modelCacheDir, type Config } from '@hermes/config';
import {
  DEFAULT_MODEL,
  EndpointEmbedder,
  LocalEmbedder,
  RedisVectorStore,
  SqliteVectorStore,
  type Embedder,
  type VectorStore,
} from '@hermes/embeddings';
import { openFolderStore, openGitStore, openS3Store, type ObjectStore } from '@hermes/object-store';
import { openLocalIndex, openRedisIndex, type SkillIndex } from '@hermes/skill-index';
import { openDiskCache, openMemcached, openRedisCache, type Cache } from '@hermes/tiers';

// Each backend is chosen on its own. The configuration has been checked, so each has what it needs.

export function openStore(
  { skill_runtime: { persistence_layer: store } }: Config,
  dataDir: string,
  env: NodeJS.ProcessEnv,
): ObjectStore {
  switch (store.backend) {
    case 'file':
      return openFolderStore(store.local_path ?? join(dataDir, 'store'));
    case 'git':
      return openGitStore({ repo: store.git_repo ?? '', autoSync: store.auto_sync, dataDir });
    case 's3':
      return openS3Store({ endpoint: store.s3.endpoint, bucket: store.s3.bucket ?? '', env });
  }
}

export async function openCache(
  { skill_runtime: { cache_layer: cache } }: Config,
  dataDir: string,
): Promise<Cache | undefined> {
  if (!cache.enabled) return undefined;
  const limits = { maxBytes: cache.max_size_mb * 2 ** 20, ttlSeconds: cache.default_ttl };
  switch (cache.backend) {
    case 'local':
      return openDiskCache({ folder: join(dataDir, 'cache'), ...limits });
    case 'redis':
      return openRedisCache({ url: cache.redis_url ?? '', ...limits });
    case 'memcached':
      return openMemcached({ url: cache.memcached_url ?? '', ...limits });
  }
}

/** The index is in Redis whenever there is one, even if memcached holds the cache. */
export function sharedIndexOf({
  skill_runtime: { cache_layer: cache },
}: Config): { url: string; key: string } | undefined {
  return cache.backend !== 'local' && cache.redis_url
    ? { url: cache.redis_url, key: cache.meta_index_key }
    : undefined;
}

export async function openIndex(config: Config, dataDir: string): Promise<SkillIndex> {
  const redis = sharedIndexOf(config);
  return redis ? openRedisIndex(redis) : openLocalIndex(dataDir);
}

/** Nothing is downloaded or loaded until a vector is first needed. */
export function openEmbedder(
  { skill_runtime: { skill_router: router } }: Config,
  env: NodeJS.ProcessEnv,
): Embedder | undefined {
  if (router.matching_algorithm === 'keyword') return undefined;
  const { model = DEFAULT_MODEL, base_url: baseUrl, api_key_env: keyVariable } = router.embeddings;
  if (baseUrl) return new EndpointEmbedder({ baseUrl, model, apiKey: env[keyVariable] });
  return new LocalEmbedder({ model, cacheDir: modelCacheDir(env), hubUrl: env.HF_ENDPOINT });
}

export async function openVectorStore(config: Config, dataDir: string): Promise<VectorStore> {
  const redis = sharedIndexOf(config);
  if (!redis) return new SqliteVectorStore(join(dataDir, 'vectors.db'));
  const { Redis } = await import('ioredis');
  // An outage shows in the commands that fail, and keywords serve meanwhile.
  const connection = new Redis(redis.url, { maxRetriesPerRequest: 1, commandTimeout: 5000 }).on(
    'error',
    () => {},
  );
  const store = new RedisVectorStore(connection, `${redis.key}-vectors`);
  return Object.assign(store, { close: async () => connection.disconnect() });
}
