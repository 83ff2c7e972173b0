import * as z from 'zod';
import { count, httpUrl, names, path, seconds, section, share, text, url } from '../values.js';

export const skillRuntime = section({
  memory_layer: section({
    max_size_mb: z.number().positive().default(512),
    eviction_policy: z.enum(['lru_with_weight', 'lru']).default('lru_with_weight'),
    warmup_skills: names(),
    prewarm: z.boolean().default(true),
  }),
  cache_layer: section({
    enabled: z.boolean().default(true),
    backend: z.enum(['local', 'redis', 'memcached']).default('local'),
    redis_url: url(/^rediss?$/, 'redis://localhost:6379'),
    memcached_url: text,
    default_ttl: count(3600),
    max_size_mb: z.number().positive().default(256),
    meta_index_key: z.string().min(1).default('hermes:skill:meta'),
  }),
  persistence_layer: section({
    backend: z.enum(['file', 'git', 's3']).default('file'),
    local_path: path,
    git_repo: text,
    auto_sync: z.boolean().default(true),
    s3: section({ endpoint: httpUrl, bucket: text }),
    reconcile_seconds: seconds(4),
  }),
  skill_router: section({
    matching_algorithm: z.enum(['semantic_with_keyword', 'keyword']).default('semantic_with_keyword'),
    top_k: count(3),
    threshold: share(0.6),
    embeddings: section({
      model: text,
      base_url: httpUrl,
      api_key_env: z.string().min(1).default('HERMES_EMBEDDINGS_API_KEY'),
    }),
    learn: z.boolean().default(true),
    write_examples: z.boolean().default(false),
    publish_guard: z.enum(['report', 'refuse', 'off']).default('report'),
  }),
});
