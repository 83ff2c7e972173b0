import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { fromBytes, toBytes, type VectorStore } from './vector-store.js';

const MIGRATIONS = [
  'CREATE TABLE vectors (model TEXT NOT NULL, hash TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (model, hash))',
];
const WANTED = 'FROM vectors WHERE model = ? AND hash IN (SELECT value FROM json_each(?))';

export class SqliteVectorStore implements VectorStore {
  readonly #db: Sqlite;

  constructor(file: string) {
    this.#db = openSqlite(file, MIGRATIONS);
  }

  async get(model: string, hashes: string[]): Promise<Map<string, Float32Array>> {
    const rows = this.#db.prepare(`SELECT hash, vector ${WANTED}`).all(model, JSON.stringify(hashes));
    return new Map(
      (rows as { hash: string; vector: ArrayBuffer }[]).map(({ hash, vector }) => [
        hash,
        fromBytes(new Uint8Array(vector)),
      ]),
    );
  }

  async missing(model: string, hashes: string[]): Promise<string[]> {
    const rows = this.#db.prepare(`SELECT hash ${WANTED}`).all(model, JSON.stringify(hashes));
    const stored = new Set((rows as { hash: string }[]).map(({ hash }) => hash));
    return hashes.filter((hash) => !stored.has(hash));
  }

  async put(model: string, vectors: Map<string, Float32Array>): Promise<void> {
    const insert = this.#db.prepare('INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)');
    this.#db
      .transaction(() => {
        for (const [hash, vector] of vectors) insert.run(model, hash, toBytes(vector));
      })
      .immediate();
  }

  async delete(model: string, hashes: string[]): Promise<void> {
    this.#db.prepare(`DELETE ${WANTED}`).run(model, JSON.stringify(hashes));
  }

  async close(): Promise<void> {
    this.#db.close();
  }
}
