import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { fromBytes, toBytes, type VectorStore } from './vector-store.js';

const MIGRATIONS = [
  'CREATE TABLE vectors (model TEXT NOT NULL, hash TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (model, hash))',
];
const WANTED = 'FROM vectors WHERE model = ? AND hash IN (SELECT value FROM json_each(?))';

interface Statement {
  all(...values: unknown[]): unknown[];
  run(...values: unknown[]): unknown;
}
type Statements = Record<'get' | 'stored' | 'put' | 'delete', Statement>;

export class SqliteVectorStore implements VectorStore {
  readonly #file: string;
  #opened: (Statements & { db: Sqlite }) | undefined;

  /** The file is opened at first use: many commands need no vector. */
  constructor(file: string) {
    this.#file = file;
  }

  get #sql(): Statements & { db: Sqlite } {
    if (this.#opened) return this.#opened;
    const db = openSqlite(this.#file, MIGRATIONS);
    return (this.#opened = {
      db,
      get: db.prepare(`SELECT hash, vector ${WANTED}`),
      stored: db.prepare(`SELECT hash ${WANTED}`),
      put: db.prepare('INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)'),
      delete: db.prepare(`DELETE ${WANTED}`),
    });
  }

  async get(model: string, hashes: string[]): Promise<Map<string, Float32Array>> {
    const rows = this.#sql.get.all(model, JSON.stringify(hashes));
    return new Map(
      (rows as { hash: string; vector: ArrayBuffer }[]).map(({ hash, vector }) => [
        hash,
        fromBytes(new Uint8Array(vector)),
      ]),
    );
  }

  async missing(model: string, hashes: string[]): Promise<string[]> {
    const rows = this.#sql.stored.all(model, JSON.stringify(hashes));
    const stored = new Set((rows as { hash: string }[]).map(({ hash }) => hash));
    return hashes.filter((hash) => !stored.has(hash));
  }

  async put(model: string, vectors: Map<string, Float32Array>): Promise<void> {
    this.#sql.db
      .transaction(() => {
        for (const [hash, vector] of vectors) this.#sql.put.run(model, hash, toBytes(vector));
      })
      .immediate();
  }

  async delete(model: string, hashes: string[]): Promise<void> {
    this.#sql.delete.run(model, JSON.stringify(hashes));
  }

  async close(): Promise<void> {
    this.#opened?.db.close();
  }
}
