import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { create } from '@bufbuild/protobuf';
import { ApiKeySchema, type ApiKey, type Caller } from '@hermes/proto';
import { shared } from '@hermes/platform';
import { openSqlite } from '@hermes/sqlite';

export interface KeyStore {
  /** The secret is returned this once. */
  create(holder: Caller, createdBy: Caller): Promise<{ key: ApiKey; secret: string }>;
  /** Who a secret belongs to, unless it is unknown or revoked. */
  holderOf(secret: string): Promise<Caller | undefined>;
  list(): Promise<ApiKey[]>;
  /** False if there is no such key. */
  revoke(id: string): Promise<boolean>;
  /** Revoked keys count: revoking the last one must not open the door. */
  anyEverMade(): Promise<boolean>;
  close(): Promise<void>;
}

const MIGRATIONS = [
  `CREATE TABLE keys (
     id TEXT PRIMARY KEY, secret_hash TEXT NOT NULL UNIQUE, team TEXT NOT NULL, user TEXT NOT NULL, roles TEXT NOT NULL,
     created_by TEXT NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT NOT NULL DEFAULT '');`,
];

type Row = Record<'id' | 'team' | 'user' | 'roles' | 'created_by' | 'created_at' | 'revoked_at', string>;

/** A secret is 192 random bits, so a fast hash is enough: there is nothing to guess. */
function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

function keyOf({ id, team, user, roles, created_by, created_at, revoked_at }: Row): ApiKey {
  const caller = { team, user, roles: JSON.parse(roles) as string[] };
  return create(ApiKeySchema, {
    id,
    caller,
    createdBy: created_by,
    createdAt: created_at,
    revokedAt: revoked_at,
  });
}

export function openSqliteKeys(dataDir: string): KeyStore {
  const db = openSqlite(join(dataDir, 'keys.db'), MIGRATIONS);
  const good = db.prepare("SELECT * FROM keys WHERE secret_hash = ? AND revoked_at = ''");
  const any = db.prepare('SELECT 1 FROM keys LIMIT 1');
  return {
    async create({ team, user, roles }, by) {
      const id = randomBytes(6).toString('hex');
      const secret = `hsr_${id}_${randomBytes(24).toString('base64url')}`;
      const values = [
        id,
        hashOf(secret),
        team,
        user,
        JSON.stringify(roles),
        `${by.team}/${by.user}`,
        new Date().toISOString(),
      ];
      db.prepare("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?, ?, '')").run(...values);
      return { key: keyOf(good.get(hashOf(secret)) as Row), secret };
    },
    async holderOf(secret) {
      const row = good.get(hashOf(secret)) as Row | undefined;
      return row && keyOf(row).caller;
    },
    list: async () => (db.prepare('SELECT * FROM keys ORDER BY created_at, id').all() as Row[]).map(keyOf),
    async revoke(id) {
      const revoke = db.prepare(
        "UPDATE keys SET revoked_at = iif(revoked_at = '', ?, revoked_at) WHERE id = ?",
      );
      return revoke.run(new Date().toISOString(), id).changes > 0;
    },
    anyEverMade: async () => any.get() !== undefined,
    close: async () => void db.close(),
  };
}

export const keysOf = shared(({ dataDir }) => openSqliteKeys(dataDir));
