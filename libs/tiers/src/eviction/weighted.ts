import { LRUCache } from 'lru-cache';
import { HISTORY_KEYS, type EvictionPolicy } from './policy.js';

const HALF_LIFE = 1000;
const UNSEEN = 0.5;

/** Worth is the reload time that a byte is expected to save: rate of use × load time ÷ size. */
export function createWeighted(): EvictionPolicy {
  const history = new LRUCache<string, { count: number; at: number }>({ max: HISTORY_KEYS });
  let now = 0;
  const count = (key: string): number => {
    const past = history.peek(key);
    return past ? past.count * 2 ** ((past.at - now) / HALF_LIFE) : 0;
  };
  return {
    used: (key) => void history.set(key, { count: count(key) + 1, at: ++now }),
    worth: (key, { bytes, loadMs }) => ((count(key) + UNSEEN) * Math.max(loadMs, 0.01)) / Math.max(bytes, 1),
  };
}
