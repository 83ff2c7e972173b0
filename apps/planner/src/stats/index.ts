import { batchDatabaseOf, countDue } from '@hermes/batches';
import { metricsOf } from '@hermes/metrics';
import { StatsService } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';
import { savingsOf } from './savings.js';

const MOST_COUNTED = 100_000;

export async function startStats(parts: Parts): Promise<Served[]> {
  const { platform, catalog } = parts;
  const metrics = metricsOf(platform);
  // A counter that appears with its first event would hide that event from `rate`.
  for (const finder of ['runtime', 'model']) metrics.add('context_overflows_total', { found_by: finder }, 0);
  for (const outcome of ['found', 'none']) metrics.add('memory_recalls_total', { outcome }, 0);
  for (const ending of ['answered', 'failed']) metrics.add('turns_total', { ending }, 0);
  metrics.onScrape(() => metrics.set('catalog_skills', {}, catalog.count));
  metrics.onScrape(() => savingsOf(platform).count(catalog));
  metrics.onScrape(async () =>
    metrics.set('queue_depth', { queue: 'batch' }, await countDue(batchDatabaseOf(platform), MOST_COUNTED)),
  );
  return [served(StatsService, async () => (await import('./service.js')).createStatsService(parts))];
}
