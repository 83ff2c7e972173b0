import { join } from 'node:path';
import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import {
  createKeyService,
  createPublishGuard,
  createStoreService,
  startGateway,
  type Gateway,
} from '@hermes/gateway';
import { createIndexBuilder } from '@hermes/index-builder';
import { createEnrichService } from '@hermes/index-builder/enrich';
import { openSqliteKeys } from '@hermes/keys';
import { LocalSkills } from '@hermes/local-skills';
import { connectModel } from '@hermes/model';
import { openFolderStore } from '@hermes/object-store';
import { createPlanner } from '@hermes/planner';
import {
  CatalogService,
  EnrichService,
  ExecutorService,
  KeyService,
  PlannerService,
  StoreService,
} from '@hermes/proto';
import { SqliteLessonStore } from '@hermes/router';
import { createClient, localTransport, type Transport } from '@hermes/rpc';
import { openSqliteSessions } from '@hermes/sessions';
import { createExecutor } from '@hermes/skill-executor';
import { openIndexQueue } from '@hermes/skill-index';
import { SkillStore } from '@hermes/skill-store';
import { openSkillUsage } from '@hermes/skill-usage';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { Logger } from '@hermes/telemetry';
import { FileBytes } from '@hermes/workspace';
import { openCache, openEmbedder, openIndex, openStore, openVectorStore, sharedIndexOf } from './backends.js';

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

export interface Runtime {
  /** Reaches every service. */
  transport: Transport;
  /** Opens the HTTP routes, which close with the runtime. */
  serve(): Promise<Gateway>;
  close(): Promise<void>;
}

/** All four apps in one process. They still meet only through proto messages. */
export async function startRuntime({
  config,
  dataDir,
  skills,
  stays,
  env,
  logger,
}: RuntimeOptions): Promise<Runtime> {
  const opened: { close(): unknown }[] = [];
  const own = <T extends { close(): unknown } | undefined>(part: T): T => (part && opened.push(part), part);
  const { backend, reconcile_seconds: reconcileSeconds } = config.skill_runtime.persistence_layer;
  const model = connectModel(config, env);

  const store = new SkillStore(own(openStore(config, dataDir, env)));
  const index = own(await openIndex(config, dataDir));
  const keys = own(openSqliteKeys(dataDir));
  // A one-shot command runs its own index jobs, so that they are done when it returns.
  const queue = own(openIndexQueue({ redis: stays ? sharedIndexOf(config) : undefined, logger }));
  const builder = own(
    createIndexBuilder({ store, index, queue, logger, reconcileMs: reconcileSeconds * 1000 }),
  );

  /** Started by the first request that needs them, which managing keys or releases does not. */
  const startAgent = async () => {
    // Git keeps everything for ever, and pushes it: no place for a conversation's files.
    const files = new FileBytes(
      backend === 'git' ? own(openFolderStore(join(dataDir, 'store'))) : store.objects,
    );
    const local = own(new LocalSkills({ paths: skillPaths(config, skills), watch: stays }));
    const cache = own(await openCache(config, dataDir));
    const running = own(
      createExecutor({ config, dataDir, local, store, cache, files, counts: index.callCounts, logger }),
    );
    const executor = createClient(ExecutorService, localTransport(ExecutorService, running.service));

    // Others keep a shared index current. Nobody does so for a local one between commands.
    const current = sharedIndexOf(config) && (await index.head().catch(() => undefined))?.whole;
    if (!current)
      await builder
        .reconcile()
        .catch((err: unknown) => logger.warn({ err }, 'Published skills may be out of date'));
    const [sessions, usage] = [own(openSqliteSessions(dataDir)), own(openSkillUsage(dataDir))];
    const embedder = own(openEmbedder(config, env));
    const vectors = embedder && { embedder, store: own(await openVectorStore(config, dataDir)) };
    const lessons = own(new SqliteLessonStore(join(dataDir, 'lessons.db')));
    const enrich = localTransport(
      EnrichService,
      createEnrichService({ vectors, lessons, model: model.model }),
    );
    const routing = { vectors, lessons, builder: createClient(EnrichService, enrich), stays };
    const startersReplaced = skills.length > 0;
    const planner = own(
      createPlanner({
        config,
        executor,
        sessions,
        usage,
        files,
        local,
        index,
        startersReplaced,
        logger,
        ...routing,
        ...model,
      }),
    );
    await planner.ready;
    if (stays) {
      builder.start();
      await planner.warmUp();
    }
    return { planner, executor: running };
  };
  let agent: ReturnType<typeof startAgent> | undefined;

  const transport: Transport = async function* (method, request, call) {
    yield* (await serviceNamed(method.parent.typeName))(method, request, call);
  };
  async function serviceNamed(name: string): Promise<Transport> {
    if (name === KeyService.typeName) return localTransport(KeyService, createKeyService(keys));
    if (name === StoreService.typeName) return storeService;
    const { planner, executor } = await (agent ??= startAgent());
    if (name === PlannerService.typeName) return localTransport(PlannerService, planner.turns);
    if (name === CatalogService.typeName) return localTransport(CatalogService, planner.catalog);
    if (name === ExecutorService.typeName) return localTransport(ExecutorService, executor.service);
    throw new HermesError('not_found', `There is no service ${name}.`);
  }
  const guard = createPublishGuard(config, createClient(CatalogService, transport));
  const storeService = localTransport(StoreService, createStoreService({ store, index, queue, ...guard }));

  let gateway: Gateway | undefined;
  return {
    transport,
    async serve() {
      let ready = false;
      const executor = createClient(ExecutorService, transport);
      gateway = await startGateway({
        config,
        env,
        keys,
        transport,
        executor,
        indexQueue: queue,
        isReady: () => ready,
        logger,
      });
      await (agent ??= startAgent());
      ready = true;
      return gateway;
    },
    async close() {
      await gateway?.close();
      await agent?.catch(() => {});
      for (const part of opened.splice(0).reverse()) await part.close();
    },
  };
}

/** The user's paths come first, so that their skills keep their names. */
export function skillPaths({ skills: { root_dir: rootDir } }: Config, given: string[]): string[] {
  const starters =
    given.length > 0
      ? BUILT_IN_FILE_SKILLS.map((name) => join(STARTER_SKILLS_FOLDER, name))
      : [STARTER_SKILLS_FOLDER];
  return [...given, ...(rootDir ? [rootDir] : []), ...starters];
}
