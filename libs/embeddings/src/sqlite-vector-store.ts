import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { fromBytes, toBytes, type VectorStore } from './vector-store.js';

const MIGRATIONS = [
  'CREATE TABLE vectors (model TEXT NOT NULL, hash TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (model, hash))',
];
const WANTED = 'FROM vectors WHERE model = ? AND hash IN (SELECT value FROM json_each(?))';

export class SqliteVectorStore implements VectorStore {
  readonly #db: Sqlite;
  readonly #sql;

  constructor(file: string) {
    this.#db = openSqlite(file, MIGRATIONS);
    this.#sql = {
      get: this.#db.prepare(`SELECT hash, vector ${WANTED}`),
      stored: this.#db.prepare(`SELECT hash ${WANTED}`),
      put: this.#db.prepare('INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)'),
      delete: this.#db.prepare(`DELETE ${WANTED}`),
    };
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
    this.#db
      .transaction(() => {
        for (const [hash, vector] of vectors) this.#sql.put.run(model, hash, toBytes(vector));
      })
      .immediate();
  }

  async delete(model: string, hashes: string[]): Promise<void> {
    this.#sql.delete.run(model, JSON.stringify(hashes));
  }

  async close(): Promise<void> {
    this.#db.close();
  }
}
