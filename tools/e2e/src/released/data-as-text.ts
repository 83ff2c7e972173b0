// A data folder as text that can be committed and compared: SQL for each database, and JSON for all other files.
import { isUtf8 } from 'node:buffer';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'libsql';

/** SQLite's logs, locks, and notes on the machine itself, which hold its paths. */
const LEFT_OUT = /-(wal|shm)$|(^|\/)\.tmp\/|^(parsed-skills|sandbox-probe)\.json$/;

/** By path. A database is its SQL statements; another file is text, or base64 if it is binary. */
export type DataAsText = Record<string, { sql: string[] } | { text: string } | { base64: string }>;

export function dataAsText(folder: string): DataAsText {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(join(folder, path)).isFile() && !LEFT_OUT.test(path))
    .sort();
  return Object.fromEntries(paths.map((path) => [path, fileAsText(join(folder, path))]));
}

function fileAsText(file: string): DataAsText[string] {
  if (file.endsWith('.db')) return { sql: statementsOf(file) };
  const bytes = readFileSync(file);
  return isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString('base64') };
}

function statementsOf(file: string): string[] {
  const db = new Database(file);
  const column = (query: string): string[] => (db.prepare(query).raw().all() as string[][]).flat();
  const schema = column("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY rowid");
  const tables = column("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'");
  const rows = tables.flatMap((table) => {
    const values = column(`SELECT name FROM pragma_table_info('${table}')`).map((name) => `quote("${name}")`);
    return column(`SELECT ${values.join(" || ', ' || ")} FROM ${table}`).map(
      (row) => `INSERT INTO ${table} VALUES (${row})`,
    );
  });
  const [version] = column('PRAGMA user_version');
  db.close();
  return [...schema, ...rows, `PRAGMA user_version = ${version}`];
}

export function restoreData(folder: string, data: DataAsText): void {
  for (const [path, content] of Object.entries(data)) {
    const file = join(folder, path);
    mkdirSync(dirname(file), { recursive: true });
    if ('sql' in content) {
      const db = new Database(file);
      db.exec(['BEGIN', ...content.sql, 'COMMIT'].join(';\n'));
      db.close();
    } else writeFileSync(file, 'text' in content ? content.text : Buffer.from(content.base64, 'base64'));
  }
}
