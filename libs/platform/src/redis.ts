import { once } from 'node:events';
import type { Redis } from 'ioredis';
import { shared } from './platform.js';

const TIMEOUT_MS = 3000;

/** A command waits through a short outage, then fails. None is sent twice, as it may have run. */
export async function connectRedis(url: string): Promise<Redis & { close(): void }> {
  const { Redis } = (await import('ioredis')).default;
  const redis = new Redis(url, {
    commandTimeout: TIMEOUT_MS,
    maxRetriesPerRequest: 4,
    autoResendUnfulfilledCommands: false,
    retryStrategy: (attempt) => Math.min(attempt * 100, 500),
    disconnectTimeout: 0,
  }).on('error', () => {}); // An outage shows in the commands that fail.
  await once(redis, 'ready', { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {});
  return Object.assign(redis, { close: () => redis.disconnect() });
}

/** The connection to `redis.url`, where replicas keep live state. Undefined if there is none. */
export const redisOf = shared(({ config: { redis } }): Promise<Redis> | undefined =>
  redis.url ? connectRedis(redis.url) : undefined,
);
