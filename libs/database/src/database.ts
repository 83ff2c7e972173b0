export type Value = string | number | Uint8Array | null;

/**
 * SQL that both SQLite and PostgreSQL take, with `?` for each value. Quote "user" and camel-cased aliases.
 * Use the types TEXT, BIGINT (flags too), DOUBLE PRECISION, BLOB and, for a key that counts up, SERIAL PRIMARY KEY.
 * Numbers come back as numbers, and blobs as Uint8Array. An outage throws `unavailable`.
 */
export interface Sql {
  all<Row>(sql: string, ...values: Value[]): Promise<Row[]>;
  get<Row>(sql: string, ...values: Value[]): Promise<Row | undefined>;
  /** Returns the number of rows changed. */
  run(sql: string, ...values: Value[]): Promise<number>;
}

export interface Database extends Sql {
  readonly dialect: 'sqlite' | 'postgres';
  /**
   * `work` must wait for nothing but `sql`. Transactions that name the same `lock` run one at a time,
   * across processes; others read what is committed.
   */
  transaction<T>(work: (sql: Sql) => Promise<T>, options?: { lock?: string }): Promise<T>;
  /** After an erasure, leaves none of the deleted text in SQLite's files. PostgreSQL's own upkeep does that. */
  scrub(): Promise<void>;
}

/** Step n takes version n to n + 1, so a list only ever grows at its end. */
export type Migration = string | Record<Database['dialect'], string>;

export interface Databases {
  /** One subject's tables, migrated on first use. In PostgreSQL all subjects share a schema, so table names must differ. */
  open(name: string, migrations: readonly Migration[]): Database;
  close(): Promise<void>;
}
