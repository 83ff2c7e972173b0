import { HermesError } from '@hermes/errors';
import type { Caller } from '@hermes/proto';
import { findByFingerprint, readSession, readTurns } from '../archive/read.js';
import { decodeState, keyOf, type Change, type SavedSession } from '../records.js';
import { ALL_KNOWN, Archiver, type ArchiverOptions } from './archiver.js';
import type { Head, Live } from './live.js';
import { EVICT, LOCK, SAVE, UNLOCK } from './redis-scripts.js';

const isOutage = (error: unknown): boolean => error instanceof HermesError && error.code === 'unavailable';

/** A turn waits for Redis alone. The database is asked only about a session that has no live copy. */
export function liveInRedis(options: ArchiverOptions, leaseMs: number): Live {
  const { db, redis, ttlSeconds } = options;
  const archiver = new Archiver(options);

  async function save(token: string, change: Change, head: Head, archivedTurns: number): Promise<boolean> {
    const { key, uid, savedAt, state, turns } = change;
    const fingerprintKey =
      head.fingerprint && redis.name('fingerprint', keyOf(head.caller as Caller, head.fingerprint));
    const fields = [uid, head.id, savedAt, state, fingerprintKey, head.turnCount, head.firstTurnInContext];
    return (await redis.run(SAVE, key, [token, ttlSeconds, ...fields, archivedTurns, ...turns])) === 1;
  }

  async function fromArchive(key: string): Promise<SavedSession | undefined> {
    try {
      return await readSession(db, key);
    } catch (error) {
      const [complete, exists] = await redis.ask((client) => client.smismember(redis.known, ALL_KNOWN, key));
      if (isOutage(error) && complete && !exists) return undefined;
      throw error;
    }
  }

  return {
    leaseMs,
    tryLock: async ({ key, token }) => (await redis.run(LOCK, key, [token, leaseMs, 'take'])) === 1,
    renew: ({ key, token }) => redis.run(LOCK, key, [token, leaseMs, 'renew'], 0),
    unlock: ({ key, token }) => redis.run(UNLOCK, key, [token], 0).finally(() => archiver.soon(key)),

    async load(key, token) {
      const [uid, savedAt, state] = await redis.ask((client) =>
        client.hmgetBuffer(redis.name('copy', key), 'uid', 'saved_at', 'state'),
      );
      if (state) return { key, uid: String(uid), savedAt: Number(String(savedAt)), state };
      const archived = await fromArchive(key);
      if (archived && token) {
        const head = decodeState(archived.state);
        const turns = await readTurns(db, archived.uid, head.firstTurnInContext, head.turnCount);
        await save(token, { ...archived, turns }, head, head.turnCount);
      }
      return archived;
    },
    async turns({ key, uid }, from, to) {
      if (from >= to) return [];
      const numbers = Array.from({ length: to - from }, (_, i) => String(from + i));
      const [liveUid, ...found] = await redis.ask((client) =>
        client.hmgetBuffer(redis.name('copy', key), 'uid', ...numbers),
      );
      // Turns leave Redis oldest first, and only once they are archived.
      const live = String(liveUid) === uid ? found.filter((turn) => turn !== null) : [];
      return [...(await readTurns(db, uid, from, to - live.length)), ...live];
    },
    write: (token, change, { head }) => save(token, change, head, head.turnCount - change.turns.length),
    async idWithFingerprint(owner, fingerprint) {
      const id = await redis.ask((client) =>
        client.get(redis.name('fingerprint', keyOf(owner, fingerprint))),
      );
      return id ?? findByFingerprint(db, owner, fingerprint).catch(noneInOutage);
    },

    settle: (keyPrefix) => archiver.settle(keyPrefix),
    evict: (key) => redis.run(EVICT, key),
    forget: async (key) => void (await redis.ask((client) => client.srem(redis.known, key))),
    close: () => archiver.close(),
  };
}

/** For a look-up that a turn can do without. */
export function noneInOutage(error: unknown): undefined {
  if (isOutage(error)) return undefined;
  throw error;
}
