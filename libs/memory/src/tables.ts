import type { Database, Databases } from '@hermes/database';

/** Every table that names a user. */
export const OWNED_TABLES = ['memory_facts', 'memory_owners', 'memory_read', 'memory_setbacks'];
export const OWNER = 'team = ? AND "user" = ?';

const MIGRATIONS = [
  `CREATE TABLE memory_owners (
     team TEXT, "user" TEXT, epoch TEXT NOT NULL, revision BIGINT NOT NULL, PRIMARY KEY (team, "user"));
   CREATE TABLE memory_facts (
     id TEXT PRIMARY KEY, team TEXT NOT NULL, "user" TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
     kind TEXT NOT NULL, subject TEXT NOT NULL, topic TEXT NOT NULL, value TEXT NOT NULL,
     source TEXT NOT NULL, session TEXT NOT NULL, at BIGINT NOT NULL, kept_at BIGINT NOT NULL, used_at BIGINT NOT NULL,
     forgotten_at BIGINT NOT NULL DEFAULT 0, reason TEXT NOT NULL DEFAULT '',
     embedder TEXT NOT NULL DEFAULT '', vectors BLOB);
   CREATE INDEX memory_facts_by_key ON memory_facts (team, "user", key);
   CREATE INDEX memory_facts_by_revision ON memory_facts (team, "user", revision);
   CREATE TABLE memory_read (
     team TEXT, "user" TEXT, session TEXT, until BIGINT NOT NULL, PRIMARY KEY (team, "user", session));
   CREATE TABLE memory_setbacks (
     team TEXT, "user" TEXT, session TEXT, at BIGINT, setback TEXT NOT NULL, PRIMARY KEY (team, "user", session, at));
   CREATE TABLE memory_jobs (name TEXT PRIMARY KEY, ran_at BIGINT NOT NULL);`,
];

export function openMemoryTables(databases: Databases): Database {
  return databases.open('memory', MIGRATIONS);
}
