import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { HermesError } from '@hermes/errors';
import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { BufferedCallCounts, type Counts, type CountStorage } from './call-counts.js';
import { WIPED, type IndexHead, type IndexRow, type IndexWrite, type SkillIndex } from './skill-index.js';

const MIGRATIONS = [
  `CREATE TABLE head (only INTEGER PRIMARY KEY CHECK (only = 1), epoch TEXT NOT NULL,
     generation INTEGER NOT NULL, whole INTEGER NOT NULL);
   CREATE TABLE skills (id TEXT PRIMARY KEY, stamp TEXT NOT NULL, generation INTEGER NOT NULL UNIQUE, entry BLOB);
   CREATE TABLE calls (id TEXT, hash TEXT, calls INTEGER NOT NULL, errors INTEGER NOT NULL, PRIMARY KEY (id, hash));`,
];

/** The index in a SQLite file, shared by the processes that share `dataDir`. */
export function openLocalIndex(dataDir: string): SkillIndex {
  return new LocalIndex(openSqlite(join(dataDir, 'index.db'), MIGRATIONS));
}

class LocalIndex implements SkillIndex {
  readonly callCounts: BufferedCallCounts;
  /** Prepared once, as every turn runs it. */
  private readonly selectHead: ReturnType<Sqlite['prepare']>;

  constructor(private readonly db: Sqlite) {
    this.callCounts = new BufferedCallCounts(countsIn(db));
    this.selectHead = db.prepare('SELECT epoch, generation, whole FROM head');
  }

  async head(): Promise<IndexHead | undefined> {
    return this.readHead();
  }

  async rowsAfter(generation: number, limit: number): Promise<{ head?: IndexHead; rows: IndexRow[] }> {
    const select = this.db.prepare('SELECT * FROM skills WHERE generation > ? ORDER BY generation LIMIT ?');
    return this.db.transaction(() => {
      const rows = select.all(generation, limit) as (IndexRow & { entry: ArrayBuffer | null })[];
      return {
        head: this.readHead(),
        rows: rows.map((row) => ({ ...row, entry: new Uint8Array(row.entry ?? []) })),
      };
    })();
  }

  async begin(): Promise<IndexHead> {
    if (!this.readHead()) this.db.prepare('INSERT OR IGNORE INTO head VALUES (1, ?, 0, 0)').run(randomUUID());
    return this.readHead() as IndexHead;
  }

  async stamps(ids?: string[]): Promise<Map<string, string>> {
    const rows = ids
      ? this.db
          .prepare('SELECT id, stamp FROM skills WHERE id IN (SELECT value FROM json_each(?))')
          .all(JSON.stringify(ids))
      : this.db.prepare('SELECT id, stamp FROM skills').all();
    return new Map((rows as IndexRow[]).map(({ id, stamp }) => [id, stamp]));
  }

  async write(epoch: string, writes: IndexWrite[]): Promise<string[]> {
    const selectStamp = this.db.prepare('SELECT stamp FROM skills WHERE id = ?');
    const upsert = this.db.prepare(
      `INSERT INTO skills VALUES (:id, :stamp, :generation, :entry) ON CONFLICT (id)
       DO UPDATE SET stamp = :stamp, generation = :generation, entry = iif(:keep, entry, :entry)`,
    );
    const lost: string[] = [];
    const apply = this.db.transaction(() => {
      let { generation } = this.headOf(epoch);
      for (const { id, expected, stamp, entry } of writes) {
        const current = (selectStamp.get(id) as IndexRow | undefined)?.stamp ?? '';
        const bytes = entry?.length ? Buffer.from(entry) : null;
        if (current !== expected) lost.push(id);
        else upsert.run({ id, stamp, generation: ++generation, entry: bytes, keep: entry ? 0 : 1 });
      }
      this.db.prepare('UPDATE head SET generation = ?').run(generation);
    });
    apply.immediate();
    return lost;
  }

  async markWhole(epoch: string): Promise<void> {
    this.headOf(epoch);
    this.db.exec('UPDATE head SET whole = 1');
  }

  async close(): Promise<void> {
    await this.callCounts.flush();
    this.db.close();
  }

  private readHead(): IndexHead | undefined {
    const row = this.selectHead.get([]) as { epoch: string; generation: number; whole: number } | undefined;
    return row && { epoch: row.epoch, generation: row.generation, whole: row.whole === 1 };
  }

  private headOf(epoch: string): IndexHead {
    const head = this.readHead();
    if (head?.epoch !== epoch) throw new HermesError('unavailable', WIPED);
    return head;
  }
}

function countsIn(db: Sqlite): CountStorage {
  return {
    async add(counts) {
      const upsert = db.prepare(
        `INSERT INTO calls VALUES (:id, :hash, :calls, :errors) ON CONFLICT (id, hash)
         DO UPDATE SET calls = calls + :calls, errors = errors + :errors`,
      );
      db.transaction(() => counts.forEach((row) => upsert.run(row))).immediate();
    },
    async read(id) {
      const rows = db.prepare('SELECT * FROM calls WHERE id = ?').all(id) as (Counts & { hash: string })[];
      return new Map(rows.map(({ hash, calls, errors }) => [hash, { calls, errors }]));
    },
  };
}
