import * as z from 'zod';

const text = z.string().min(1).optional();
/** Marked, so that a relative one is resolved against the file that holds it. */
const path = z.string().min(1).meta({ path: true }).optional();
const url = (protocol: RegExp, example: string): z.ZodOptional<z.ZodURL> =>
  z.url({ protocol, error: `expected a URL such as ${example}` }).optional();
const httpUrl = url(/^https?$/, 'http://localhost:8080/v1');
const count = (fallback: number, min = 1): z.ZodDefault<z.ZodInt> => z.int().min(min).default(fallback);
/** Node's timers overflow past 24 days. */
const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> =>
  z.number().positive().max(2e6).default(fallback);
const share = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().min(0).max(1).default(fallback);
const names = (...fallback: string[]): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).default(fallback);

function section<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const object = z.strictObject(shape);
  return object.prefault({} as z.input<typeof object>);
}

export const configSchema = z.strictObject({
  server: section({
    host: z.string().min(1).default('127.0.0.1'),
    port: z.int().min(0).max(65535).default(8324),
    timeout_seconds: seconds(30),
    public_url: httpUrl,
  }),
  agent: section({
    name: z.string().min(1).default('hermes'),
    max_steps: count(10),
    max_retries: count(3, 0),
    default_timeout_ms: z.int().min(1).max(2e9).default(15_000),
    turn_timeout_seconds: seconds(600),
  }),
  model: section({
    provider: z.enum(['openai-compatible']).default('openai-compatible'),
    base_url: httpUrl,
    model_name: text,
    api_key_env: z.string().min(1).default('HERMES_MODEL_API_KEY'),
    temperature: z.number().min(0).max(2).default(0.2),
    max_tokens: count(4096),
    context_window: count(32_768, 2048),
    timeout_seconds: seconds(120),
    prefix_cache: z.boolean().optional(),
  }),
  context: section({
    layout: z.enum(['auto', 'routed', 'whole', 'native']).default('auto'),
    index_tokens: count(500, 0),
    brief_tokens: count(1000, 0),
  }),
  skill_runtime: section({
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
  }),
  memory: section({
    session_ttl_seconds: count(7200),
    long_term_store: z.string().min(1).default('sqlite+vector'),
    retriever_top_k: count(5),
    retriever_threshold: share(0.65),
  }),
  skills: section({
    root_dir: path,
    default_runner: z.enum(['auto', 'bubblewrap', 'docker']).default('auto'),
    allowed_commands: names('python3', 'node'),
    sandbox: z.boolean().default(true),
    allowed_hosts: names(),
  }),
  security: section({
    admin_users: names(),
    sensitive_skills: names(),
    audit_log_path: path,
    admin_key_env: z.string().min(1).default('HERMES_ADMIN_KEY'),
  }),
  logging: section({
    level: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']).default('info'),
    path,
    rotation: z
      .string()
      .regex(/^\d+ ?[kmg]b?$/i, 'expected a size such as 50MB')
      .default('50MB'),
  }),
  mcpServers: z.record(z.string(), z.looseObject({})).default({}),
});

export type Config = z.output<typeof configSchema>;

/** Keys of the interface that nothing reads yet. Setting one earns a notice, lest it be relied on. */
export const WITHOUT_EFFECT = ['memory', 'skills.allowed_commands', 'security.audit_log_path', 'mcpServers'];
