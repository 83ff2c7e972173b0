import { LRUCache } from 'lru-cache';
import { HISTORY_KEYS, type EvictionPolicy } from './policy.js';

/** Least recently used: worth is the ordinal of a key's last use, and zero for a key never used. */
export function createLru(): EvictionPolicy {
  const lastUse = new LRUCache<string, number>({ max: HISTORY_KEYS });
  let uses = 0;
  return {
    used: (key) => void lastUse.set(key, ++uses),
    worth: (key) => lastUse.peek(key) ?? 0,
  };
}
