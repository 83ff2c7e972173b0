import {
  createKeyService,
  createPublishGuard,
  createStoreService,
  startGateway,
  type Gateway,
} from '@hermes/gateway';
import { createIndexBuilder } from '@hermes/index-builder';
import { openSqliteKeys } from '@hermes/keys';
import { CatalogService, ExecutorService, KeyService, StoreService } from '@hermes/proto';
import { createClient, localTransport, type Transport } from '@hermes/rpc';
import { openIndexQueue, openLocalIndex, openRedisIndex } from '@hermes/skill-index';
import { SkillStore } from '@hermes/skill-store';
import type { RuntimeOptions } from './agent.js';
import { openStore, sharedIndexOf, storeNameOf } from './backends.js';
import { Opened } from './opened.js';

export interface Runtime {
  /** Reaches every service. */
  transport: Transport;
  /** Opens the HTTP routes, which close with the runtime. */
  serve(): Promise<Gateway>;
  close(): Promise<void>;
}

/** All four apps in one process. They still meet only through proto messages. */
export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { config, dataDir, stays, env, logger } = options;
  const opened = new Opened();
  const redis = sharedIndexOf(config);
  const store = new SkillStore(opened.own(openStore(config, dataDir, env)));
  const index = opened.own(
    redis ? await openRedisIndex({ ...redis, store: storeNameOf(config, dataDir) }) : openLocalIndex(dataDir),
  );
  const keys = opened.own(openSqliteKeys(dataDir));
  // A one-shot command runs its own index jobs, so that they are done when it returns.
  const queue = opened.own(openIndexQueue({ redis: stays ? redis : undefined, logger }));
  const reconcileMs = config.skill_runtime.persistence_layer.reconcile_seconds * 1000;
  const builder = opened.own(createIndexBuilder({ store, index, queue, logger, reconcileMs }));

  const indexIsWhole = async (): Promise<boolean> =>
    (await index.head().catch(() => undefined))?.whole === true;

  // Loaded by the first request that needs a planner, which managing keys or releases does not.
  let agent: Promise<Record<string, Transport>> | undefined;
  async function bringUpAgent(): Promise<Record<string, Transport>> {
    // Others keep a shared index current. Nobody does so for a local one between commands.
    if (!redis || !(await indexIsWhole()))
      await builder
        .reconcile()
        .catch((err: unknown) => logger.warn({ err }, 'Published skills may be out of date'));
    if (stays) builder.start();
    const { startAgent } = await import('./agent.js');
    return startAgent({ ...options, store, index, opened });
  }

  const transport: Transport = async function* (method, request, call) {
    const name = method.parent.typeName;
    const service = ownServices[name] ?? ((await (agent ??= bringUpAgent()))[name] as Transport);
    yield* service(method, request, call);
  };
  const guard = createPublishGuard(config, createClient(CatalogService, transport));
  const ownServices: Record<string, Transport> = {
    [KeyService.typeName]: localTransport(KeyService, createKeyService(keys)),
    [StoreService.typeName]: localTransport(StoreService, createStoreService({ store, index, queue, guard })),
  };

  let gateway: Gateway | undefined;
  return {
    transport,
    async serve() {
      let [started, indexed] = [false, !redis];
      // A replica that has never seen the shared index would answer that no published skill exists.
      const isReady = async (): Promise<boolean> => started && (indexed ||= await indexIsWhole());
      const executor = createClient(ExecutorService, transport);
      gateway = await startGateway({
        ...options,
        keys,
        transport,
        executor,
        indexQueue: queue,
        isReady,
      });
      await (agent ??= bringUpAgent());
      started = true;
      return gateway;
    },
    async close() {
      await gateway?.close();
      await agent?.catch(() => {});
      await opened.close();
    },
  };
}
