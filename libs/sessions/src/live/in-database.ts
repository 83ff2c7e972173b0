import { hostname } from 'node:os';
import type { Database, Sql } from '@hermes/database';
import { findByFingerprint, readSession, readTurns } from '../archive/read.js';
import { writeSession } from '../archive/write.js';
import type { Lease, Live } from './live.js';

/** The database's own clock, in milliseconds, as replicas' clocks may differ. */
const NOW = {
  sqlite: "(julianday('now') - 2440587.5) * 86400000",
  postgres: 'extract(epoch FROM clock_timestamp()) * 1000',
};

/** Without Redis, the archive is the only copy. */
export function liveInDatabase(db: Database, leaseMs: number): Live {
  const now = NOW[db.dialect];
  const renew = (sql: Sql, { key, token }: Lease): Promise<number> =>
    sql.run(
      `UPDATE session_locks SET expires_at = ${now} + ? WHERE key = ? AND token = ?`,
      leaseMs,
      key,
      token,
    );
  const unlock = ({ key, token }: Lease): Promise<number> =>
    db.run('DELETE FROM session_locks WHERE key = ? AND token = ?', key, token);
  // Most saves come within a turn. One statement that touches no index is several times cheaper.
  const writeState = `UPDATE sessions SET state = ? WHERE key = ? AND EXISTS (
    SELECT 1 FROM session_locks WHERE key = ? AND token = ? ${db.dialect === 'postgres' ? 'FOR UPDATE' : ''})`;
  const nothing = async (): Promise<void> => {};

  /** Processes that share a file can see each other die, and need not wait for the lease. */
  async function freeIfHolderDied(key: string): Promise<void> {
    const here = 'SELECT token, pid FROM session_locks WHERE key = ? AND host = ?';
    const holder = await db.get<{ token: string; pid: number }>(here, key, hostname());
    if (holder && !isRunning(holder.pid)) await unlock({ key, token: holder.token });
  }

  return {
    leaseMs,
    async tryLock({ key, token }) {
      const taken = await db.run(
        `INSERT INTO session_locks AS held VALUES (?, ?, ?, ?, ${now} + ?) ON CONFLICT (key) DO UPDATE SET
           token = excluded.token, host = excluded.host, pid = excluded.pid, expires_at = excluded.expires_at
         WHERE held.expires_at < ${now}`,
        ...[key, token, hostname(), process.pid, leaseMs],
      );
      if (!taken && db.dialect === 'sqlite') await freeIfHolderDied(key);
      return taken > 0;
    },
    renew: (lease) => renew(db, lease),
    unlock,
    load: (key) => readSession(db, key),
    turns: ({ uid }, from, to) => readTurns(db, uid, from, to),
    async write(token, change, known) {
      if (known.stateOnly) return (await db.run(writeState, change.state, change.key, change.key, token)) > 0;
      return db.transaction(async (sql) => {
        // This holds the lock's row to the end, so nobody takes over in the middle.
        const held = (await renew(sql, { key: change.key, token })) > 0;
        if (held) await writeSession(sql, change, known);
        return held;
      });
    },
    idWithFingerprint: (owner, fingerprint) => findByFingerprint(db, owner, fingerprint),
    settle: nothing,
    evict: nothing,
    forget: nothing,
    close: nothing,
  };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0); // Signal 0 only asks whether it exists.
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
