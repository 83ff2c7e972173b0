import type { Metrics } from '@hermes/metrics';
import type { DescribeTiersResponse } from '@hermes/proto';

export function setTierMetrics(metrics: Metrics, { stats, residentSkills }: DescribeTiersResponse): void {
  if (!stats) return;
  metrics.set('skill_calls_total', { tier: 'memory' }, stats.memoryCalls);
  metrics.set('skill_calls_total', { tier: 'cache' }, stats.cacheCalls);
  metrics.set('skill_calls_total', { tier: 'store' }, stats.storeCalls);
  metrics.set('prewarms_total', { outcome: 'started' }, stats.prewarmed);
  metrics.set('prewarms_total', { outcome: 'used' }, stats.prewarmsUsed);
  metrics.set('prewarms_total', { outcome: 'wasted' }, stats.prewarmsWasted);
  metrics.set('evictions_total', {}, stats.evictions);
  metrics.set('memory_tier_bytes', { kind: 'resident' }, stats.residentBytes);
  metrics.set('memory_tier_bytes', { kind: 'budget' }, stats.budgetBytes);
  metrics.set('resident_skills', {}, residentSkills);
  metrics.set('sandboxes', {}, stats.sandboxes);
}
