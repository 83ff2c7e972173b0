import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { HermesError, messageOf } from '@hermes/errors';
import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { chargeFor, type Cache, type CacheLimits } from './cache.js';
import { seal, unseal } from './envelope.js';

// Values stand apart from their bookkeeping because SQLite rewrites a whole row to change one column,
// and every read changes `used`.
const MIGRATIONS = [
  `CREATE TABLE entries (key TEXT PRIMARY KEY, charge INTEGER, used INTEGER, expires_ms INTEGER);
   CREATE INDEX by_use ON entries (used);
   CREATE INDEX by_expiry ON entries (expires_ms);
   CREATE TABLE envelopes (key TEXT PRIMARY KEY, envelope BLOB);
   CREATE TABLE total (charge INTEGER);
   INSERT INTO total VALUES (0);
   CREATE TRIGGER added AFTER INSERT ON entries BEGIN
     UPDATE total SET charge = charge + new.charge;
   END;
   CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
     UPDATE total SET charge = charge - old.charge;
     DELETE FROM envelopes WHERE key = old.key;
   END;`,
];
const NEXT_USE = '(SELECT coalesce(max(used), 0) + 1 FROM entries)';

/** One SQLite file in `folder`, whose transactions hold the budget across the processes that share it. */
export async function openDiskCache(options: CacheLimits & { folder: string }): Promise<Cache> {
  const file = join(options.folder, 'cache.db');
  let db: Sqlite | undefined;

  /** A damaged file holds nothing that cannot be had again, so it is replaced by an empty one. */
  function transact<T>(work: (db: Sqlite) => T, mayReplace = true): T {
    try {
      const open = (db ??= openSqlite(file, MIGRATIONS));
      return open.transaction(() => work(open)).immediate();
    } catch (cause) {
      db?.close();
      db = undefined;
      if (!mayReplace || !/not a database|malformed/.test(messageOf(cause))) {
        throw new HermesError('unavailable', `The cache in ${file} failed: ${messageOf(cause)}`, { cause });
      }
      for (const suffix of ['', '-wal', '-shm']) rmSync(file + suffix, { force: true });
      return transact(work, false);
    }
  }

  return {
    get: async (key) => transact((db) => read(db, key)),
    set: async (key, bytes, { ttlSeconds = options.ttlSeconds } = {}) =>
      transact((db) => write(db, key, seal(key, bytes), { ...options, ttlSeconds })),
    delete: async (key) => transact((db) => remove(db, key)),
    close: async () => {
      db?.close();
      db = undefined;
    },
  };
}

function read(db: Sqlite, key: string): Uint8Array | undefined {
  const row = db
    .prepare('SELECT envelope FROM entries JOIN envelopes USING (key) WHERE key = ? AND expires_ms > ?')
    .get(key, Date.now()) as { envelope: Uint8Array } | undefined;
  const bytes = row && unseal(key, row.envelope);
  if (bytes) db.prepare(`UPDATE entries SET used = ${NEXT_USE} WHERE key = ?`).run(key);
  else remove(db, key);
  return bytes;
}

function write(db: Sqlite, key: string, envelope: Buffer, { maxBytes, ttlSeconds }: CacheLimits): boolean {
  db.prepare('DELETE FROM entries WHERE key = ? OR expires_ms <= ?').run(key, Date.now());
  const charge = chargeFor(key, envelope);
  if (charge > maxBytes || ttlSeconds <= 0) return false;

  const total = db.prepare('SELECT charge FROM total');
  const evictOne = db.prepare('DELETE FROM entries WHERE used = (SELECT min(used) FROM entries)');
  while ((total.get() as { charge: number }).charge + charge > maxBytes) {
    if (evictOne.run().changes === 0) break;
  }
  const expires = Date.now() + ttlSeconds * 1000;
  db.prepare(`INSERT INTO entries VALUES (?, ?, ${NEXT_USE}, ?)`).run(key, charge, expires);
  db.prepare('INSERT OR REPLACE INTO envelopes VALUES (?, ?)').run(key, envelope);
  return true;
}

function remove(db: Sqlite, key: string): void {
  db.prepare('DELETE FROM entries WHERE key = ?').run(key);
}
