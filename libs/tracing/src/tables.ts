import type { Sql, Value } from '@hermes/database';

export const FORMAT = 1;
const ROWS_AT_ONCE = 100;

export const MIGRATIONS = [
  `CREATE TABLE trace_segments (
     seq SERIAL PRIMARY KEY, trace_id TEXT NOT NULL, team TEXT NOT NULL, "user" TEXT NOT NULL, at BIGINT NOT NULL,
     format BIGINT NOT NULL, app TEXT NOT NULL, stages TEXT NOT NULL);
   CREATE INDEX trace_segments_by_trace ON trace_segments (trace_id);
   CREATE INDEX trace_segments_by_age ON trace_segments (at);
   CREATE TABLE trace_prompts (
     seq SERIAL PRIMARY KEY, trace_id TEXT NOT NULL, team TEXT NOT NULL, "user" TEXT NOT NULL, at BIGINT NOT NULL,
     stage_id TEXT NOT NULL, prompt TEXT NOT NULL);`,
];

/** The oldest rows go first, once there are more than `most`. */
export const TABLES = {
  trace_segments: { columns: 'format, app, stages', most: 200_000 },
  trace_prompts: { columns: 'stage_id, prompt', most: 1000 },
};
export type Table = keyof typeof TABLES;

/** Each row begins with the trace's id, its owner and the time. */
export async function insertRows(sql: Sql, table: Table, rows: Value[][]): Promise<void> {
  for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
    const some = rows.slice(from, from + ROWS_AT_ONCE);
    const places = some.map((row) => `(${row.map(() => '?').join()})`).join();
    await sql.run(
      `INSERT INTO ${table} (trace_id, team, "user", at, ${TABLES[table].columns}) VALUES ${places}`,
      ...some.flat(),
    );
  }
}

export async function pruneRows(sql: Sql, before: number): Promise<void> {
  for (const [table, { most }] of Object.entries(TABLES)) {
    await sql.run(`DELETE FROM ${table} WHERE at < ?`, before);
    await sql.run(`DELETE FROM ${table} WHERE seq <= (SELECT max(seq) FROM ${table}) - ?`, most);
  }
}
