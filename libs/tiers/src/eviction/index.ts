import { createLru } from './lru.js';
import type { EvictionPolicy } from './policy.js';
import { createWeighted } from './weighted.js';

export type { EntryCost, EvictionPolicy } from './policy.js';

export function createEvictionPolicy(name: 'lru' | 'lru_with_weight'): EvictionPolicy {
  return name === 'lru' ? createLru() : createWeighted();
}
