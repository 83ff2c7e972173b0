import type { Metrics } from '@hermes/metrics';
import type { GetTierStatsResponse } from '@hermes/proto';

export function setTierMetrics(metrics: Metrics, stats: GetTierStatsResponse): void {
  metrics.set('skill_calls_total', { tier: 'memory' }, stats.memoryCalls);
  metrics.set('skill_calls_total', { tier: 'cache' }, stats.cacheCalls);
  metrics.set('skill_calls_total', { tier: 'store' }, stats.storeCalls);
  metrics.set('prewarms_total', { outcome: 'started' }, stats.prewarmed);
  metrics.set('prewarms_total', { outcome: 'wasted' }, stats.prewarmsWasted);
  metrics.set('memory_tier_bytes', { kind: 'resident' }, stats.residentBytes);
  metrics.set('memory_tier_bytes', { kind: 'budget' }, stats.budgetBytes);
  metrics.set('sandboxes', {}, stats.sandboxes);
}
