import { LRUCache } from 'lru-cache';
import { HISTORY_KEYS, type EvictionPolicy } from './policy.js';
import { ReuseCurve } from './reuse-curve.js';

// All times are in uses of the whole tier, so a quiet night forgets nothing.
const COUNT_HALF_LIFE = 1500;
const EVIDENCE_HALF_LIFE = 5000;
const MIN_REFIT_INTERVAL = 32;
/** Keys with about 1, 2, 4, 8, 16, and 32 or more recent uses each share a curve. */
const CLASSES = 6;
/** Any key, even one never used, is expected to get this part of an even share of the uses. */
const BASE_SHARE = 0.1;

interface Past {
  lastUse: number;
  /** Its uses, each faded by its age, as of `lastUse`. */
  count: number;
  curve: ReuseCurve;
}

/**
 * Worth is the loading time that a byte is expected to save with each use of the tier: rate of use × load
 * time ÷ size. How far frequency and recency predict the rate is learned; see docs/eviction.md.
 */
export function createWeighted(): EvictionPolicy {
  const history = new LRUCache<string, Past>({ max: HISTORY_KEYS });
  const curves = Array.from({ length: CLASSES }, (_, i) => new ReuseCurve((age) => 2 ** i / (age + 100)));
  let [now, lastRefit] = [0, 0];

  /** Tells a key's curve of the wait that it has not yet been told of. */
  function reportWait({ lastUse, curve }: Past): void {
    curve.recordWait(Math.max(0, lastRefit - lastUse), now - lastUse);
  }

  /** Keys that are still waiting are evidence too: without them, every key would seem to come back. */
  function refit(): void {
    history.forEach(reportWait);
    for (const curve of curves) curve.refit(2 ** ((lastRefit - now) / EVIDENCE_HALF_LIFE));
    lastRefit = now;
  }

  return {
    used(key) {
      now++;
      const past = history.peek(key);
      let count = 1;
      if (past) {
        reportWait(past);
        past.curve.recordReuse(now - past.lastUse);
        count += past.count * 2 ** ((past.lastUse - now) / COUNT_HALF_LIFE);
      }
      const curve = curves[Math.min(CLASSES - 1, Math.round(Math.log2(count)))] as ReuseCurve;
      history.set(key, { lastUse: now, count, curve });
      // A refit visits every key, so spacing them by the number of keys keeps the cost of a use constant.
      if (now - lastRefit >= Math.max(MIN_REFIT_INTERVAL, history.size / 16)) refit();
    },

    worth(key, { bytes, loadMs }, chance = 0) {
      const past = history.peek(key);
      const rate = (past?.curve.rateAt(now - past.lastUse) ?? 0) + BASE_SHARE / (history.size + 1);
      // A load too quick to measure still leaves its entry ranked by rate and size.
      return ((rate + chance) * Math.max(loadMs, 0.01)) / Math.max(bytes, 1);
    },
  };
}
