import type { Database } from '@hermes/database';
import type { Logger } from '@hermes/telemetry';
import { ageSessions } from './ageing.js';
import { findTurn, listSessions } from './archive/read.js';
import { addTokens, tokenTotals } from './archive/token-totals.js';
import { deleteSession } from './archive/write.js';
import { holdSession } from './held-session.js';
import { Histories } from './history.js';
import { noneInOutage } from './live/in-redis.js';
import type { Live } from './live/live.js';
import { Locks } from './live/locks.js';
import { releaseFiles, removeLooseFiles } from './loose-files.js';
import { decodeState, decodeTurn, keyOf, ownerKey } from './records.js';
import type { SessionStore } from './session-store.js';

/** For a turn under way to end. */
const DELETE_PATIENCE_MS = 120_000;
const PURGE_PATIENCE_MS = 100;

export function createSessions(db: Database, live: Live, logger: Logger): SessionStore {
  const locks = new Locks(live);
  const histories = new Histories(live);

  /** In an order that leaves the session whole or gone, wherever a crash comes. */
  async function remove(key: string, signal: AbortSignal, unlessSavedAfter = Infinity): Promise<boolean> {
    const lock = await locks.acquire(key, signal);
    try {
      const saved = await live.load(key);
      if (!saved || saved.savedAt > unlessSavedAfter) return false;
      await live.settle(key);
      await live.evict(key);
      await db.transaction((sql) => deleteSession(sql, saved.uid), { lock: key });
      await live.forget(key);
      histories.forget(saved.uid);
      return true;
    } finally {
      await lock.release();
    }
  }

  function purge(key: string, savedAt: number): Promise<boolean> {
    const signal = AbortSignal.timeout(PURGE_PATIENCE_MS);
    return remove(key, signal, savedAt).catch((error: unknown) => {
      if (error !== signal.reason) throw error;
      return false;
    });
  }

  return {
    async open(caller, id, signal) {
      const lock = await locks.acquire(keyOf(caller, id), signal);
      return holdSession({ live, histories, lock }, caller, id).catch(async (error: unknown) => {
        await lock.release();
        throw error;
      });
    },
    async read(owner, id) {
      const saved = await live.load(keyOf(owner, id));
      return saved && decodeState(saved.state);
    },
    async transcript(owner, id, { from = 0, limit = Infinity } = {}) {
      const saved = await live.load(keyOf(owner, id));
      if (!saved) return [];
      const to = Math.min(from + limit, decodeState(saved.state).turnCount);
      return (await histories.read(saved, from, to)).map(decodeTurn);
    },
    list: (owner, query) => live.settle(ownerKey(owner)).then(() => listSessions(db, owner, query)),
    idWithFingerprint: (owner, fingerprint) => live.idWithFingerprint(owner, fingerprint),
    async turnWithFingerprint(owner, fingerprint) {
      const settled = live.settle(ownerKey(owner));
      const turn = await settled.then(() => findTurn(db, owner, fingerprint)).catch(noneInOutage);
      return turn && decodeTurn(turn);
    },

    tokenUsage: (filter) => live.settle().then(() => tokenTotals(db, filter)),
    addUsage: (caller, tokens) => addTokens(db, caller, { ...tokens, at: Date.now(), turns: 0 }),

    delete: (owner, id, signal = AbortSignal.timeout(DELETE_PATIENCE_MS)) => remove(keyOf(owner, id), signal),
    async eraseUser(owner) {
      await live.settle(ownerKey(owner));
      const owned = 'SELECT key FROM sessions WHERE team = ? AND "user" = ?';
      const rows = await db.all<{ key: string }>(owned, owner.team, owner.user);
      for (const { key } of rows) await remove(key, AbortSignal.timeout(DELETE_PATIENCE_MS));
      await db.scrub();
      return rows.length;
    },
    age: (rules) => ageSessions({ db, live, logger, purge }, rules),
    releaseFiles: (team, hashes) => releaseFiles(db, team, hashes),
    removeLooseFiles: (files, most) => removeLooseFiles(db, live, files, most),
    close: () => live.close(),
  };
}
