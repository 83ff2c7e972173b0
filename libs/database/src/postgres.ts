import { HermesError, messageOf } from '@hermes/errors';
import type { Pool, PoolClient, QueryResult } from 'pg';
import type { Database, Databases, Migration, Sql, Value } from './database.js';

const CONNECT_TIMEOUT_MS = 3000;
const QUERY_TIMEOUT_MS = 30_000;
const [INT8, NUMERIC] = [20, 1700];
/** SQLSTATE classes: connection, rolled back by the server, out of resources, shutting down. */
const PASSING = /^(08|40|53|57)/;

/** One pool for all subjects. It connects on first use, and again after an outage. */
export function openPostgresDatabases(url: string, { connections = 10 } = {}): Databases {
  let opening: Promise<Pool> | undefined;
  const pool = (): Promise<Pool> => (opening ??= openPool(url, connections));

  async function transact<T>(work: (client: PoolClient) => Promise<T>, lock?: string): Promise<T> {
    const client = await (await pool()).connect().catch(refuse);
    // A connection that dies between two statements fails the next one.
    const ignore = (): void => {};
    client.on('error', ignore);
    let broken = false;
    try {
      await client.query('BEGIN').catch(refuse);
      if (lock)
        await sqlOf(async () => client).run('SELECT pg_advisory_xact_lock(hashtextextended(?, 0))', lock);
      const result = await work(client);
      await client.query('COMMIT').catch(refuse);
      return result;
    } catch (error) {
      await client.query('ROLLBACK').catch(() => (broken = true));
      throw error;
    } finally {
      client.off('error', ignore).release(broken);
    }
  }

  return {
    open(name, migrations): Database {
      let migrated: Promise<void> | undefined;
      const ready = (): Promise<void> =>
        (migrated ??= transact((client) => migrate(client, name, migrations), 'migrations').catch(
          (error: unknown) => {
            migrated = undefined;
            throw error;
          },
        ));
      return {
        dialect: 'postgres',
        ...sqlOf(() => ready().then(pool)),
        transaction: (work, { lock } = {}) =>
          ready().then(() =>
            transact((client) => work(sqlOf(async () => client)), lock && `${name}:${lock}`),
          ),
        scrub: async () => {},
      };
    },
    close: async () => (await opening)?.end(),
  };
}

async function openPool(connectionString: string, max: number): Promise<Pool> {
  const { Pool, TypeOverrides } = (await import('pg')).default;
  const types = new TypeOverrides();
  for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);
  const timeouts = { connectionTimeoutMillis: CONNECT_TIMEOUT_MS, query_timeout: QUERY_TIMEOUT_MS };
  // An idle connection that dies is dropped from the pool, which is all there is to do.
  return new Pool({ connectionString, max, types, keepAlive: true, ...timeouts }).on('error', () => {});
}

async function migrate(client: PoolClient, name: string, migrations: readonly Migration[]): Promise<void> {
  const sql = sqlOf(async () => client);
  await sql.run('CREATE TABLE IF NOT EXISTS migrations (subject TEXT PRIMARY KEY, version BIGINT NOT NULL)');
  const { version = 0 } =
    (await sql.get<{ version: number }>('SELECT version FROM migrations WHERE subject = ?', name)) ?? {};
  if (version > migrations.length) {
    throw new HermesError(
      'corrupt',
      `The ${name} tables were written by a newer release. Upgrade hsr to open them.`,
    );
  }
  for (const step of migrations.slice(version)) {
    const text =
      typeof step === 'string'
        ? step.replace(/\bBLOB\b/g, 'BYTEA').replace(/\bSERIAL\b/g, 'BIGSERIAL')
        : step.postgres;
    await client.query(text).catch(refuse);
  }
  await sql.run(
    'INSERT INTO migrations VALUES (?, ?) ON CONFLICT (subject) DO UPDATE SET version = excluded.version',
    name,
    migrations.length,
  );
}

function sqlOf(connection: () => Promise<Pool | PoolClient>): Sql {
  async function query(text: string, values: Value[]): Promise<QueryResult> {
    let count = 0;
    const numbered = text.replace(/'[^']*'|\?/g, (found) => (found === '?' ? `$${++count}` : found));
    // PostgreSQL's text cannot hold a NUL.
    const clean = values.map((value) =>
      typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value,
    );
    return (await connection()).query(numbered, clean).catch(refuse);
  }
  return {
    all: async <Row>(text: string, ...values: Value[]) => (await query(text, values)).rows as Row[],
    get: async <Row>(text: string, ...values: Value[]) =>
      (await query(text, values)).rows[0] as Row | undefined,
    run: async (text, ...values) => (await query(text, values)).rowCount ?? 0,
  };
}

/** Only what the server itself found wrong with a statement is no outage. */
function refuse(cause: unknown): never {
  const { severity, code = '' } = cause as { severity?: string; code?: string };
  if (severity === 'ERROR' && !PASSING.test(code)) throw cause;
  throw new HermesError('unavailable', `PostgreSQL cannot be used: ${messageOf(cause) || code}`, { cause });
}
