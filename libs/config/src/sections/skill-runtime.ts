import * as z from 'zod';
import { count, httpUrl, names, path, seconds, section, share, text, url } from '../values.js';

export const skillRuntime = section({
  memory_layer: section({
    max_size_mb: z
      .number()
      .positive()
      .default(512)
      .describe("One executor's budget for started sandboxes and parsed skills."),
    eviction_policy: z
      .enum(['lru_with_weight', 'lru'])
      .default('lru_with_weight')
      .describe('How to choose what leaves memory.'),
    warmup_skills: names().describe('Skills to start when a server or a chat does.'),
    prewarm: z.boolean().default(true).describe('Start the likely skills while the model thinks.'),
  }),
  cache_layer: section({
    enabled: z
      .boolean()
      .default(true)
      .describe("Whether there is a cache tier, without which no skill's state is saved."),
    backend: z.enum(['local', 'redis', 'memcached']).default('local').describe('Where the cache tier is.'),
    redis_url: url(/^rediss?$/, 'redis://localhost:6379').describe(
      'The Redis of the cache tier; with the backend redis or memcached, it also holds the metadata index and the vectors.',
    ),
    memcached_url: text.describe('The memcached of the cache tier, as "host:port".'),
    default_ttl: count(3600).describe('The seconds that a packed skill stays cached.'),
    max_size_mb: z
      .number()
      .positive()
      .default(256)
      .describe("The cache's budget; on memcached, only that of one entry."),
    meta_index_key: z
      .string()
      .min(1)
      .default('hermes:skill:meta')
      .describe("Begins the index's and the cache's keys in Redis."),
  }),
  persistence_layer: section({
    backend: z
      .enum(['file', 'git', 's3'])
      .default('file')
      .describe('Where published skills and workspace files are kept.'),
    local_path: path.describe('The folder; by default "store" in the data folder.'),
    git_repo: text.describe("The repository's path or URL."),
    auto_sync: z.boolean().default(true).describe("Pull from and push to the repository's remote."),
    s3: section({
      endpoint: httpUrl.describe('The URL of an S3 server other than AWS.'),
      bucket: text.describe('The bucket, which on AWS must exist; credentials come the usual AWS ways.'),
    }),
    reconcile_seconds: seconds(4).describe(
      'How often the store is checked for changes that nobody announced.',
    ),
  }),
  skill_router: section({
    matching_algorithm: z
      .enum(['semantic_with_keyword', 'keyword'])
      .default('semantic_with_keyword')
      .describe('Whether embeddings are used, for recalling memories too.'),
    top_k: count(3).describe('The most skills that are described in full for one intent of a request.'),
    threshold: share(0.6).describe('The calibrated confidence that they need.'),
    embeddings: section({
      model: text.describe("A name on the model hub, a folder, or the endpoint's model."),
      base_url: httpUrl.describe('An OpenAI-compatible endpoint, in place of a local model.'),
      api_key_env: z
        .string()
        .min(1)
        .default('HERMES_EMBEDDINGS_API_KEY')
        .describe("The variable that holds the endpoint's key."),
    }),
    learn: z
      .boolean()
      .default(true)
      .describe("Learn each team's routing from the skills that it uses; feedback teaches it either way."),
    write_examples: z
      .boolean()
      .default(false)
      .describe('Have the model write example requests, with one call for each new version.'),
    publish_guard: z
      .enum(['report', 'refuse', 'off'])
      .default('report')
      .describe("What to do when a publish would take other skills' example requests."),
  }),
});
