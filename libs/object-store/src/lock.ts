import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HermesError } from '@hermes/errors';
import Database from 'libsql';

const PATIENCE_MS = 300_000;

/**
 * Runs `work` while no other process, and no other caller in this one, holds the lock on `file`.
 * Node has no file locks, so SQLite's is borrowed: the system frees it the moment that its holder dies,
 * where a lock folder would have to be judged stale, and could be taken from a holder that is only slow.
 */
export async function withLock<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  mkdirSync(dirname(file), { recursive: true });
  const db = new Database(file, { timeout: 0 });
  try {
    for (const deadline = Date.now() + PATIENCE_MS; !tryLock(db); await sleep(1 + Math.random() * 20)) {
      if (Date.now() > deadline)
        throw new HermesError('unavailable', `Another process keeps ${file} locked.`);
    }
    return await work();
  } finally {
    if (db.inTransaction) db.exec('ROLLBACK');
    db.close();
  }
}

function tryLock(db: Database.Database): boolean {
  try {
    db.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return false;
    throw error;
  }
}
