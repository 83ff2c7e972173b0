import { hash } from 'node:crypto';
import type { Database, Migration } from '@hermes/database';
import { shared } from '@hermes/platform';

/** What happened, before it has a place in the chain. */
export interface AuditEntry {
  /** ISO 8601. */
  at: string;
  kind: string;
  team: string;
  user: string;
  key_id: string;
  trace_id: string;
  subject: string;
  /** A JSON object. */
  detail: string;
}

export interface AuditRecord extends AuditEntry {
  version: number;
  seq: number;
  prev: string;
  hash: string;
}

export const FORMAT_VERSION = 1;
export const FIRST_PREV = '0'.repeat(64);

const HASHED = ['version', 'seq', 'at', 'kind', 'team', 'user', 'key_id', 'trace_id', 'subject'] as const;
const COLUMNS = [...HASHED, 'detail', 'prev', 'hash'] as const;
const ROW = `(${COLUMNS.map(() => '?').join(', ')})`;
/** Few sizes of statement, as each is prepared once and kept. */
const ROWS_AT_ONCE = [64, 8, 1];

const TABLE = `CREATE TABLE audit (
    version BIGINT NOT NULL, seq BIGINT PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, team TEXT NOT NULL,
    "user" TEXT NOT NULL, key_id TEXT NOT NULL, trace_id TEXT NOT NULL, subject TEXT NOT NULL,
    detail TEXT NOT NULL, prev TEXT NOT NULL, hash TEXT NOT NULL);
  CREATE INDEX audit_by_user ON audit (team, "user", seq);
  CREATE INDEX audit_by_trace ON audit (trace_id);`;
const REFUSAL = "'The audit record is append-only.'";
const MIGRATIONS: Migration[] = [
  {
    sqlite: `${TABLE}
      CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, ${REFUSAL}); END;
      CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, ${REFUSAL}); END;`,
    postgres: `${TABLE}
      CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE ${REFUSAL}; END $$;
      CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION audit_refuse();`,
  },
];

export const chainOf = shared(({ databases }) => databases.open('audit', MIGRATIONS));

export function digestOf(text: string): string {
  return hash('sha256', text);
}

/** A record's line up to its hash, which is the SHA-256 of exactly this text. */
function hashedText(record: Omit<AuditRecord, 'hash'>): string {
  const fields = HASHED.map((name) => `"${name}":${JSON.stringify(record[name])}`).join(',');
  return `{${fields},"detail":${record.detail},"prev":"${record.prev}"`;
}

export function lineOf(record: AuditRecord): string {
  return `${hashedText(record)},"hash":"${record.hash}"}`;
}

/** Writers take turns under one lock, so there is one chain however many processes write. */
export function appendToChain(db: Database, entries: AuditEntry[]): Promise<AuditRecord[]> {
  return db.transaction(
    async (sql) => {
      let last = (await sql.get<{ seq: number; hash: string }>(
        'SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1',
      )) ?? { seq: 0, hash: FIRST_PREV };
      const records = entries.map((entry): AuditRecord => {
        const placed = { ...entry, version: FORMAT_VERSION, seq: last.seq + 1, prev: last.hash };
        return (last = { ...placed, hash: digestOf(hashedText(placed)) });
      });
      const left = [...records];
      for (const size of ROWS_AT_ONCE) {
        while (left.length >= size) {
          const values = left.splice(0, size).flatMap((record) => COLUMNS.map((name) => record[name]));
          await sql.run(`INSERT INTO audit VALUES ${Array(size).fill(ROW).join(', ')}`, ...values);
        }
      }
      return records;
    },
    { lock: 'chain' },
  );
}
