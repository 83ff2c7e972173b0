import { join } from 'node:path';
import { modelCacheDir, type Config } from '@hermes/config';
import {
  DEFAULT_MODEL,
  EndpointEmbedder,
  LocalEmbedder,
  RedisVectorStore,
  SqliteVectorStore,
  type Vectors,
} from '@hermes/embeddings';
import { createEnrichService } from '@hermes/index-builder';
import { LocalSkills } from '@hermes/local-skills';
import { connectModel } from '@hermes/model';
import { openFolderStore } from '@hermes/object-store';
import { createPlanner } from '@hermes/planner';
import { CatalogService, EnrichService, ExecutorService, PlannerService } from '@hermes/proto';
import { SqliteLessonStore } from '@hermes/router';
import { createClient, localTransport, type Transport } from '@hermes/rpc';
import { openSqliteSessions } from '@hermes/sessions';
import { createExecutor } from '@hermes/skill-executor';
import type { SkillIndex } from '@hermes/skill-index';
import type { SkillStore } from '@hermes/skill-store';
import { openSkillUsage } from '@hermes/skill-usage';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { Logger } from '@hermes/telemetry';
import { openDiskCache, openMemcached, openRedisCache, type Cache } from '@hermes/tiers';
import { FileBytes } from '@hermes/workspace';
import { sharedIndexOf } from './backends.js';
import type { Opened } from './opened.js';

export interface RuntimeOptions {
  config: Config;
  dataDir: string;
  /** Folders and catalog files that replace the starter skills. */
  skills: string[];
  /** It will serve more than one request, so it follows changes and warms skills. */
  stays: boolean;
  env: NodeJS.ProcessEnv;
  logger: Logger;
}

type AgentOptions = RuntimeOptions & { store: SkillStore; index: SkillIndex; opened: Opened };

/** Starts the planner and the executor, and returns the way to each of their services by name. */
export async function startAgent(options: AgentOptions): Promise<Record<string, Transport>> {
  const { config, dataDir, skills, stays, env, store, index, opened } = options;
  const model = connectModel(config, env);
  // Git keeps everything for ever, and pushes it: no place for a conversation's files.
  const inGit = config.skill_runtime.persistence_layer.backend === 'git';
  const files = new FileBytes(inGit ? opened.own(openFolderStore(join(dataDir, 'store'))) : store.objects);
  const local = opened.own(new LocalSkills({ paths: skillPaths(config, skills), watch: stays }));
  const cache = opened.own(await openCache(config, dataDir));
  const executor = opened.own(createExecutor({ ...options, local, cache, files, counts: index.callCounts }));
  const toExecutor = localTransport(ExecutorService, executor.service);

  const vectors = await openVectors(options);
  const lessons = opened.own(new SqliteLessonStore(join(dataDir, 'lessons.db')));
  const toBuilder = localTransport(
    EnrichService,
    createEnrichService({ vectors, lessons, model: model.model }),
  );

  const planner = createPlanner({
    ...options,
    ...model,
    ...{ files, local, vectors, lessons },
    executor: createClient(ExecutorService, toExecutor),
    builder: createClient(EnrichService, toBuilder),
    sessions: opened.own(openSqliteSessions(dataDir)),
    usage: opened.own(openSkillUsage(dataDir)),
    startersReplaced: skills.length > 0,
  });
  await opened.own(planner).ready;
  if (stays) await planner.warmUp();
  return {
    [PlannerService.typeName]: localTransport(PlannerService, planner.turns),
    [CatalogService.typeName]: localTransport(CatalogService, planner.catalog),
    [ExecutorService.typeName]: toExecutor,
  };
}

/** The user's paths come first, so that their skills keep their names. */
function skillPaths({ skills: { root_dir: rootDir } }: Config, given: string[]): string[] {
  const fileSkills = BUILT_IN_FILE_SKILLS.map((name) => join(STARTER_SKILLS_FOLDER, name));
  return [
    ...given,
    ...(rootDir ? [rootDir] : []),
    ...(given.length > 0 ? fileSkills : [STARTER_SKILLS_FOLDER]),
  ];
}

async function openCache(
  { skill_runtime: { cache_layer: cache } }: Config,
  dataDir: string,
): Promise<Cache | undefined> {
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
}

/** Nothing is downloaded or loaded until a vector is first needed. */
async function openVectors({ config, dataDir, env, opened }: AgentOptions): Promise<Vectors | undefined> {
  const { matching_algorithm: algorithm, embeddings } = config.skill_runtime.skill_router;
  if (algorithm === 'keyword') return undefined;
  const { model = DEFAULT_MODEL, base_url: baseUrl, api_key_env: keyVariable } = embeddings;
  const embedder = opened.own(
    baseUrl
      ? new EndpointEmbedder({ baseUrl, model, apiKey: env[keyVariable] })
      : new LocalEmbedder({ model, cacheDir: modelCacheDir(env), hubUrl: env.HF_ENDPOINT }),
  );
  const redis = sharedIndexOf(config);
  if (!redis) return { embedder, store: opened.own(new SqliteVectorStore(join(dataDir, 'vectors.db'))) };

  const { Redis } = (await import('ioredis')).default;
  // An outage shows in the commands that fail, and keywords serve meanwhile.
  const connection = new Redis(redis.url, { maxRetriesPerRequest: 1, commandTimeout: 5000 }).on(
    'error',
    () => {},
  );
  opened.own({ close: () => connection.disconnect() });
  return { embedder, store: new RedisVectorStore(connection, `${redis.key}-vectors`) };
}
