import { join } from 'node:path';
import { modelCacheDir } from '@hermes/config';
import { connectRedis, shared } from '@hermes/platform';
import { sharedIndexOf } from '@hermes/skill-index';
import type { Vectors } from './embed-skills.js';
import type { Embedder } from './embedder.js';
import { EndpointEmbedder } from './endpoint-embedder.js';
import { DEFAULT_MODEL, LocalEmbedder } from './local-embedder.js';
import { withRecentQueries } from './recent-queries.js';
import { RedisVectorStore } from './redis-vector-store.js';
import { SqliteVectorStore } from './sqlite-vector-store.js';

/** Undefined when routing goes by keywords alone. Nothing is downloaded or loaded until a vector is first needed. */
export const embedderOf = shared(({ config, env }): Embedder | undefined => {
  const { matching_algorithm: algorithm, embeddings } = config.skill_runtime.skill_router;
  if (algorithm === 'keyword') return undefined;
  const { model = DEFAULT_MODEL, base_url: baseUrl, api_key_env: keyVariable } = embeddings;
  return withRecentQueries(
    baseUrl
      ? new EndpointEmbedder({ baseUrl, model, apiKey: env[keyVariable] })
      : new LocalEmbedder({ model, cacheDir: modelCacheDir(env), hubUrl: env.HF_ENDPOINT }),
  );
});

/** Skills' vectors are kept beside the index. */
export const vectorsOf = shared(async (platform): Promise<(Vectors & { close(): unknown }) | undefined> => {
  const embedder = embedderOf(platform);
  if (!embedder) return undefined;
  const index = sharedIndexOf(platform.config);
  if (!index) {
    const store = new SqliteVectorStore(join(platform.dataDir, 'vectors.db'));
    return { embedder, store, close: () => store.close() };
  }
  const redis = await connectRedis(index.url);
  return { embedder, store: new RedisVectorStore(redis, `${index.key}-vectors`), close: () => redis.close() };
});
