import { createHash, randomBytes } from 'node:crypto';
import { create, fromJsonString, toJsonString } from '@bufbuild/protobuf';
import type { Databases } from '@hermes/database';
import { shared } from '@hermes/platform';
import { ApiKeySchema, CallerSchema, type ApiKey, type Caller } from '@hermes/proto';

interface KeyStore {
  /** The secret is returned this once. */
  create(holder: Caller, createdBy: Caller): Promise<{ key: ApiKey; secret: string }>;
  /** Who a secret belongs to, unless it is unknown or revoked. */
  holderOf(secret: string): Promise<Caller | undefined>;
  list(): Promise<ApiKey[]>;
  /** False if there is no such key. */
  revoke(id: string): Promise<boolean>;
  /** Revoked keys count: revoking the last one must not open the door. */
  anyEverMade(): Promise<boolean>;
}

const MIGRATIONS = [
  `CREATE TABLE api_keys (
     id TEXT PRIMARY KEY, secret_hash TEXT NOT NULL UNIQUE, holder TEXT NOT NULL,
     created_by TEXT NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT NOT NULL DEFAULT '');`,
];

type Row = Record<'id' | 'holder' | 'created_by' | 'created_at' | 'revoked_at', string>;

/** A secret is 192 random bits, so a fast hash is enough: there is nothing to guess. */
function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

function keyOf(row: Row): ApiKey {
  return create(ApiKeySchema, {
    id: row.id,
    // Strict: a field that this release does not know may be a limit, and must not be passed over.
    caller: { ...fromJsonString(CallerSchema, row.holder), keyId: row.id },
    createdBy: row.created_by,
    createdAt: row.created_at,
    revokedAt: row.revoked_at,
  });
}

export function openKeys(databases: Databases): KeyStore {
  const db = databases.open('keys', MIGRATIONS);
  return {
    async create(holder, by) {
      const id = randomBytes(6).toString('hex');
      const secret = `hsr_${id}_${randomBytes(24).toString('base64url')}`;
      const row = await db.get<Row>(
        "INSERT INTO api_keys VALUES (?, ?, ?, ?, ?, '') RETURNING *",
        id,
        hashOf(secret),
        toJsonString(CallerSchema, { ...create(CallerSchema, holder), keyId: '', traceId: '' }),
        `${by.team}/${by.user}`,
        new Date().toISOString(),
      );
      return { key: keyOf(row as Row), secret };
    },
    async holderOf(secret) {
      const good = "SELECT * FROM api_keys WHERE secret_hash = ? AND revoked_at = ''";
      const row = await db.get<Row>(good, hashOf(secret));
      return row && keyOf(row).caller;
    },
    list: async () => (await db.all<Row>('SELECT * FROM api_keys ORDER BY created_at, id')).map(keyOf),
    async revoke(id) {
      const revoke = "UPDATE api_keys SET revoked_at = coalesce(nullif(revoked_at, ''), ?) WHERE id = ?";
      return (await db.run(revoke, new Date().toISOString(), id)) > 0;
    },
    anyEverMade: async () => (await db.get('SELECT 1 FROM api_keys LIMIT 1')) !== undefined,
  };
}

export const keysOf = shared(({ databases }) => openKeys(databases));
