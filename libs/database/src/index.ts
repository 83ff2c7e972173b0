export type { Database, Databases, Migration, Sql, Value } from './database.js';
export { openPostgresDatabases } from './postgres.js';
export { openSqliteDatabases } from './sqlite.js';
