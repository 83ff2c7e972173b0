import { createEvictionPolicy, type EvictionPolicy } from '@hermes/tiers';
import { mean, round, type Figures } from '../benchmark.js';
import { gdsf, s3Fifo, wTinyLfu, type Simulated } from './eviction-rivals.js';
import { makeTrace, type Entry, type Pattern } from './eviction-traces.js';

const HEADLINE: Pattern[] = ['zipf', 'scan', 'loop', 'shifting'];
/** As shares of the catalog's bytes. */
const CAPACITIES = [0.02, 0.05, 0.1, 0.2, 0.4];
const SEED = 1;

/** By the prefix of their figures. Where a policy has several settings, each run counts its best. */
const POLICIES: Record<string, (capacity: number) => Simulated[]> = {
  '': (capacity) => [asMemoryTier(createEvictionPolicy('lru_with_weight'), capacity)],
  s3_fifo_: (capacity) => [s3Fifo(capacity)],
  // Hindsight stands in for the hill climbing that sizes its window.
  w_tinylfu_: (capacity) => [0.01, 0.1, 0.2, 0.5, 0.8].map((window) => wTinyLfu(capacity, window)),
  gdsf_: (capacity) => [gdsf(capacity)],
};

/** The time that each policy spends loading, as a share of LRU's; docs/eviction.md has the method. */
export function measureEviction(): Figures {
  const figures: Figures = {};
  for (const costs of ['mixed', 'equal'] as const) {
    const name = costs === 'mixed' ? 'reload_cost_vs_lru' : 'equal_cost_vs_lru';
    const results = [...HEADLINE, 'bursts' as const].map((pattern) => ({
      pattern,
      ratios: ratiosToLru(makeTrace(pattern, costs, SEED)),
    }));
    for (const prefix of Object.keys(POLICIES)) {
      const headline = results.filter(({ pattern }) => HEADLINE.includes(pattern));
      figures[prefix + name] = round(mean(headline.map(({ ratios }) => ratios[prefix] ?? NaN)));
      for (const { pattern, ratios } of results)
        figures[`${prefix}${name}_${pattern}`] = round(ratios[prefix] ?? NaN);
    }
  }
  return figures;
}

/** For each policy, the mean over the capacities. */
function ratiosToLru({ requests, catalogBytes }: ReturnType<typeof makeTrace>): Record<string, number> {
  const loadMs = (serve: Simulated): number =>
    requests.reduce((sum, entry) => sum + (serve(entry) ? 0 : entry.loadMs), 0);
  const runs = CAPACITIES.map((share) => share * catalogBytes).map((capacity) => ({
    capacity,
    lruMs: loadMs(asMemoryTier(createEvictionPolicy('lru'), capacity)),
  }));
  return Object.fromEntries(
    Object.entries(POLICIES).map(([prefix, settings]) => [
      prefix,
      mean(runs.map(({ capacity, lruMs }) => Math.min(...settings(capacity).map(loadMs)) / lruMs)),
    ]),
  );
}

/** A newcomer is admitted, and cannot be a victim while it runs, which is until the next request. */
function asMemoryTier(policy: EvictionPolicy, capacity: number): Simulated {
  const residents = new Set<Entry>();
  let held = 0;
  return (entry) => {
    policy.used(entry.key, entry);
    if (residents.has(entry)) return true;
    for (held += entry.bytes; held > capacity;) {
      let [victim, lowest] = [entry, Infinity];
      for (const resident of residents) {
        const worth = policy.worth(resident.key, resident);
        if (worth < lowest) [victim, lowest] = [resident, worth];
      }
      residents.delete(victim);
      held -= victim.bytes;
    }
    residents.add(entry);
    return false;
  };
}
