import { once } from 'node:events';
import { HermesError, messageOf } from '@hermes/errors';
import { chargeFor, SERVER_TIMEOUT_MS, type Cache, type CacheLimits } from './cache.js';
import { seal, unseal } from './envelope.js';
import { CONTENTS, DELETE, GET, LEDGERS, prefixOf, SET } from './redis-scripts.js';

const RECONNECT_MS = 250;

/**
 * Keeps its own budget, least recently used out first, because a Redis that also holds queues must not evict.
 * Opening succeeds while the server is down: a cache is never a reason not to start.
 */
export async function openRedisCache(
  options: CacheLimits & { url: string; namespace?: string },
): Promise<Cache> {
  const prefix = prefixOf(options.namespace ?? 'hermes');
  const ledgers = LEDGERS.map((name) => prefix + name);
  const { Redis } = (await import('ioredis')).default;
  const redis = new Redis(options.url, {
    // A write that was reported as failed must not be sent later, over a newer value.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: SERVER_TIMEOUT_MS,
    commandTimeout: SERVER_TIMEOUT_MS,
    // Dropping a silent connection spares later calls the wait.
    socketTimeout: SERVER_TIMEOUT_MS,
    disconnectTimeout: 0,
    retryStrategy: () => RECONNECT_MS,
  });
  let connectionError: unknown;
  redis.on('error', (error) => (connectionError = error));
  await once(redis, 'ready', { signal: AbortSignal.timeout(SERVER_TIMEOUT_MS) }).catch(() => {});

  async function run(script: string, key: string, ...args: (Buffer | number)[]): Promise<unknown> {
    try {
      const entry = `${prefix}entry:${key}`;
      return await redis.callBuffer('EVAL', script, ledgers.length, ...ledgers, entry, ...args);
    } catch (error) {
      const cause = redis.status === 'ready' ? error : (connectionError ?? error);
      throw new HermesError('unavailable', `The Redis cache failed: ${messageOf(cause)}`, { cause });
    }
  }

  return {
    async get(key) {
      const envelope = (await run(GET, key)) as Buffer | null;
      if (!envelope) return undefined;
      const bytes = unseal(key, envelope);
      if (!bytes) await run(DELETE, key);
      return bytes;
    },
    async set(key, bytes, { ttlSeconds = options.ttlSeconds } = {}) {
      const envelope = seal(key, bytes);
      const charge = chargeFor(key, envelope);
      if (charge > options.maxBytes || ttlSeconds <= 0) {
        await run(DELETE, key);
        return false;
      }
      return (await run(SET, key, envelope, charge, Math.ceil(ttlSeconds * 1000), options.maxBytes)) === 1;
    },
    delete: async (key) => void (await run(DELETE, key)),
    async contents() {
      const [entries, bytes] = (await run(CONTENTS, '')) as [number, number];
      return { entries, bytes };
    },
    close: async () => redis.disconnect(),
  };
}
