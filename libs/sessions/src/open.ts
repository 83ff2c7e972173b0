import type { Databases } from '@hermes/database';
import { redisOf, shared } from '@hermes/platform';
import type { Logger } from '@hermes/telemetry';
import type { Redis } from 'ioredis';
import { MIGRATIONS } from './archive/tables.js';
import { liveInDatabase } from './live/in-database.js';
import { liveInRedis } from './live/in-redis.js';
import { SessionRedis } from './live/session-redis.js';
import type { SessionStore } from './session-store.js';
import { createSessions } from './sessions.js';

const LEASE_MS = 5000;
/** On one machine a dead holder is seen at once, so a busy one can be given longer. */
const LOCAL_LEASE_MS = 15_000;

export interface SessionsOptions {
  databases: Databases;
  /** Where live sessions are kept, if not in the database. */
  redis?: { connection: Promise<Redis>; prefix: string; ttlSeconds: number; sweeps: boolean };
  leaseMs?: number;
  logger: Logger;
}

export function openSessions({ databases, redis, leaseMs, logger }: SessionsOptions): SessionStore {
  const db = databases.open('sessions', MIGRATIONS);
  const live = redis
    ? liveInRedis(
        { ...redis, db, logger, redis: new SessionRedis(redis.connection, redis.prefix) },
        leaseMs ?? LEASE_MS,
      )
    : liveInDatabase(db, leaseMs ?? (db.dialect === 'sqlite' ? LOCAL_LEASE_MS : LEASE_MS));
  return createSessions(db, live, logger);
}

export const sessionsOf = shared((platform) => {
  const { config, databases, logger, stays } = platform;
  const connection = redisOf(platform);
  const ttlSeconds = config.memory.session_ttl_seconds;
  const redis = connection && { connection, prefix: config.redis.prefix, ttlSeconds, sweeps: stays };
  return openSessions({ databases, redis, logger });
});
