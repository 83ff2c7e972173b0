import { join, resolve } from 'node:path';
import { HermesError } from '@hermes/errors';
import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { LRUCache } from 'lru-cache';
import type { Database, Databases, Migration, Sql, Value } from './database.js';

const STATEMENTS_KEPT = 200;

/**
 * The last user of each file. SQLite waits for a lock by blocking the thread, so within a process nothing
 * may touch a file while a transaction on it is between two statements.
 */
const lastInLine = new Map<string, Promise<unknown>>();

function inLine<T>(file: string, work: () => Promise<T>): Promise<T> {
  const done = (lastInLine.get(file) ?? Promise.resolve()).then(work);
  const settled = done.catch(() => {});
  lastInLine.set(file, settled);
  void settled.then(() => lastInLine.get(file) === settled && lastInLine.delete(file));
  return done;
}

/** One file for each subject, `<name>.db`, so that their writers do not wait for each other. */
export function openSqliteDatabases(dataDir: string): Databases {
  const opened: { file: string; db: Sqlite }[] = [];
  return {
    open(name, migrations): Database {
      const file = resolve(join(dataDir, `${name}.db`));
      let connection: { db: Sqlite; sql: Sql } | undefined;
      const use = <T>(work: (sql: Sql, db: Sqlite) => Promise<T>): Promise<T> =>
        inLine(file, () => {
          if (!connection) {
            const db = openSqlite(file, migrations.map(forSqlite));
            opened.push({ file, db });
            connection = { db, sql: sqlOf(db) };
          }
          return work(connection.sql, connection.db);
        });
      return {
        dialect: 'sqlite',
        all: (text, ...values) => use((sql) => sql.all(text, ...values)),
        get: (text, ...values) => use((sql) => sql.get(text, ...values)),
        run: (text, ...values) => use((sql) => sql.run(text, ...values)),
        transaction: (work) => use((sql, db) => transact(db, () => work(sql))),
        scrub: () => use((sql) => scrub(sql, name)),
      };
    },
    async close() {
      for (const { file, db } of opened.splice(0)) await inLine(file, async () => void db.close());
    },
  };
}

function forSqlite(migration: Migration): string {
  if (typeof migration !== 'string') return migration.sqlite;
  return migration.replaceAll('SERIAL PRIMARY KEY', 'INTEGER PRIMARY KEY AUTOINCREMENT');
}

async function transact<T>(db: Sqlite, work: () => Promise<T>): Promise<T> {
  db.exec('BEGIN IMMEDIATE');
  try {
    const result = await work();
    db.exec('COMMIT');
    return result;
  } catch (error) {
    if (db.inTransaction) db.exec('ROLLBACK');
    throw error;
  }
}

/** Deleted rows stay in free pages and in the log until both are written anew. */
async function scrub(sql: Sql, name: string): Promise<void> {
  await sql.run('VACUUM');
  if ((await sql.get<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)'))?.busy) {
    throw new HermesError(
      'unavailable',
      `Another process is reading ${name}.db, so its log still holds erased text. Erase again.`,
    );
  }
}

function sqlOf(db: Sqlite): Sql {
  // A statement holds native memory that the collector does not see, so each is prepared once.
  const statements = new LRUCache({ max: STATEMENTS_KEPT, memoMethod: (text: string) => db.prepare(text) });
  const bound = (values: Value[]): Value[] =>
    values.map((value) =>
      value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length) : value,
    );

  async function all<Row>(text: string, ...values: Value[]): Promise<Row[]> {
    const rows = statements.memo(text).all(bound(values)) as Record<string, unknown>[];
    for (const row of rows) {
      for (const name in row) if (row[name] instanceof ArrayBuffer) row[name] = new Uint8Array(row[name]);
    }
    return rows as Row[];
  }
  return {
    all,
    get: async <Row>(text: string, ...values: Value[]) => (await all<Row>(text, ...values))[0],
    run: async (text, ...values) => statements.memo(text).run(bound(values)).changes,
  };
}
