import { join } from 'node:path';
import { create, fromBinary, toBinary, type DescMessage, type MessageShape } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { PastTurnSchema, SessionSchema, type Caller, type PastTurn, type Session } from '@hermes/proto';
import { openSqlite } from '@hermes/sqlite';
import { FORMAT_VERSION, type SessionStore, type TokenUsage } from './session-store.js';
import { SqliteLocks } from './sqlite-locks.js';

const MIGRATIONS = [
  `CREATE TABLE sessions (
     team TEXT, user TEXT, id TEXT, fingerprint TEXT NOT NULL, updated_at INTEGER NOT NULL, state BLOB NOT NULL,
     PRIMARY KEY (team, user, id));
   CREATE INDEX sessions_by_fingerprint ON sessions (fingerprint) WHERE fingerprint <> '';
   CREATE TABLE turns (
     team TEXT, user TEXT, session TEXT, number INTEGER, started_at INTEGER NOT NULL,
     prompt_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL,
     fingerprint TEXT NOT NULL, turn BLOB NOT NULL, PRIMARY KEY (team, user, session, number));
   CREATE INDEX turns_by_fingerprint ON turns (fingerprint) WHERE fingerprint <> '';
   CREATE TABLE locks (name TEXT PRIMARY KEY, token TEXT, host TEXT, pid INTEGER, expires_at INTEGER);`,
];

export function openSqliteSessions(dataDir: string): SessionStore {
  const db = openSqlite(join(dataDir, 'sessions.db'), MIGRATIONS);
  const locks = new SqliteLocks(db);
  const sql = {
    state: db.prepare('SELECT state AS bytes FROM sessions WHERE team = ? AND user = ? AND id = ?'),
    save: db.prepare('INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?)'),
    addTurn: db.prepare('INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)'),
    turns: db.prepare(
      'SELECT turn AS bytes FROM turns WHERE team = ? AND user = ? AND session = ? AND number >= ? ORDER BY number',
    ),
    byFingerprint: db.prepare(
      `SELECT id FROM sessions INDEXED BY sessions_by_fingerprint
       WHERE fingerprint = ? AND fingerprint <> '' AND team = ? AND user = ? ORDER BY updated_at DESC`,
    ),
    turnByFingerprint: db.prepare(
      `SELECT turn AS bytes FROM turns INDEXED BY turns_by_fingerprint
       WHERE fingerprint = ? AND fingerprint <> '' AND team = ? AND user = ? ORDER BY started_at DESC`,
    ),
    usage: db.prepare(
      `SELECT team, user, count(*) AS turns, sum(prompt_tokens) AS promptTokens, sum(cached_tokens) AS cachedTokens,
         sum(completion_tokens) AS completionTokens
       FROM turns WHERE ? IN ('', team) AND ? IN ('', user) AND started_at >= max(?, 1) GROUP BY team, user`,
    ),
  };

  function read({ team, user }: Caller, id: string): Session | undefined {
    const row = sql.state.get(team, user, id);
    return row ? decode(SessionSchema, row) : undefined;
  }

  function write({ team, user }: Caller, state: Session, finished: PastTurn[]): void {
    for (const [i, past] of finished.entries()) {
      const { promptTokens = 0, cachedTokens = 0, completionTokens = 0 } = past.usage ?? {};
      const bytes = Buffer.from(toBinary(PastTurnSchema, { ...past, formatVersion: FORMAT_VERSION }));
      const place = [team, user, state.id, state.turnCount + i];
      sql.addTurn.run(
        ...place,
        past.startedAt,
        promptTokens,
        cachedTokens,
        completionTokens,
        past.fingerprint,
        bytes,
      );
    }
    const bytes = toBinary(SessionSchema, { ...state, turnCount: state.turnCount + finished.length });
    sql.save.run(team, user, state.id, state.fingerprint, Date.now(), Buffer.from(bytes));
  }

  return {
    async open(caller, id, signal) {
      const lock = await locks.acquire(JSON.stringify([caller.team, caller.user, id]), signal);
      let state: Session;
      try {
        state = read(caller, id) ?? create(SessionSchema, { formatVersion: FORMAT_VERSION, id, caller });
      } catch (error) {
        lock.release();
        throw error;
      }
      return {
        state,
        history: async () =>
          sql.turns
            .all(caller.team, caller.user, id, state.firstTurnInContext)
            .map((row) => decode(PastTurnSchema, row)),
        async save(finished = []) {
          const step = db.transaction(() => {
            if (!lock.isHeld())
              throw new HermesError('conflict', 'Another process has taken over this session.');
            write(caller, state, finished);
          });
          step.immediate();
          state.turnCount += finished.length;
        },
        release: async () => lock.release(),
      };
    },
    read: async (caller, id) => read(caller, id),
    idWithFingerprint: async ({ team, user }, fingerprint) =>
      (sql.byFingerprint.get(fingerprint, team, user) as { id: string } | undefined)?.id,
    async turnWithFingerprint({ team, user }, fingerprint) {
      const row = sql.turnByFingerprint.get(fingerprint, team, user);
      return row ? decode(PastTurnSchema, row) : undefined;
    },
    tokenUsage: async ({ team = '', user = '', since }) => sql.usage.all(team, user, since) as TokenUsage[],
    close: async () => void db.close(),
  };
}

function decode<Schema extends DescMessage>(schema: Schema, row: unknown): MessageShape<Schema> {
  const record = fromBinary(schema, new Uint8Array((row as { bytes: ArrayBuffer }).bytes));
  if ((record as { formatVersion?: number }).formatVersion !== FORMAT_VERSION) {
    throw new HermesError('corrupt', 'This session was written by a newer release. Upgrade hsr to open it.');
  }
  return record;
}
