import { auditOf } from '@hermes/audit';
import { metricsOf } from '@hermes/metrics';
import type { App, Platform } from '@hermes/platform';
import { CatalogService, KeyService, StoreService } from '@hermes/proto';
import { createClient, served } from '@hermes/rpc';
import { indexOf, indexQueueOf } from '@hermes/skill-index';
import { skillStoreOf } from '@hermes/skill-store';
import { startAudit } from './audit/index.js';
import { startGrants } from './grants/index.js';
import { createKeyService } from './key-service.js';
import { createPublishGuard } from './publish-guard.js';
import { createStoreService } from './store/index.js';

/** The gateway's own services. Its HTTP routes are opened apart, by `listen`. */
export async function startGateway(platform: Platform): Promise<App> {
  const [metrics, queue] = [metricsOf(platform), indexQueueOf(platform)];
  // Reported here, as it matters most when no index builder runs.
  metrics.onScrape(async () => metrics.set('queue_depth', { queue: 'index' }, await queue.depth()));
  const store = createStoreService({
    store: skillStoreOf(platform),
    index: await indexOf(platform),
    queue,
    audit: auditOf(platform),
    guard: createPublishGuard(platform.config, createClient(CatalogService, platform.peers)),
  });
  return {
    services: [
      served(KeyService, createKeyService(platform)),
      served(StoreService, store),
      ...(await startGrants(platform)),
      ...(await startAudit(platform)),
    ],
  };
}
