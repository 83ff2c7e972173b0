import { createHash, randomBytes } from 'node:crypto';
import type { Database, Sql, Value } from '@hermes/database';
import { HermesError } from '@hermes/errors';
import { checkStatement, type Fact, type NewFact, type Owner } from './fact.js';
import { OWNER } from './tables.js';
import { keyOf } from './topics.js';

const MAX_FACTS = 20_000;
const FIELDS = `id, kind, subject, topic, value, source, session AS "sessionId", at, kept_at AS "keptAt",
  used_at AS "usedAt", forgotten_at AS "forgottenAt", reason`;

/** Each write to a user's facts raises `revision`. Erasure ends the `epoch`. */
export interface Version {
  epoch: string;
  revision: number;
}

export interface StoredFact extends Fact {
  embedder: string;
  vectors: Uint8Array | null;
}

/** Sets columns of the owner's facts that match. */
type Update = (set: string, where: string, ...values: Value[]) => Promise<number>;

/** Every statement here names its owner, so no id reaches another user's fact. */
export class FactStore {
  constructor(private readonly db: Database) {}

  /** Returns the facts that now hold: none for one that something later has already replaced or forgotten. */
  async add(owner: Owner, facts: NewFact[]): Promise<Fact[]> {
    facts.forEach(checkStatement);
    if (facts.length === 0) return [];
    const { team, user } = owner;
    return this.write(owner, { create: true }, async (sql, update, revision) => {
      const added: Fact[] = [];
      for (const fact of facts) {
        const key = createHash('sha256').update(keyOf(fact)).digest('base64url').slice(0, 22);
        const others = await sql.all<Fact>(
          `SELECT ${FIELDS} FROM memory_facts WHERE ${OWNER} AND key = ?`,
          team,
          user,
          key,
        );
        // Extraction runs long after the words were said.
        const late = fact.source === 'extracted' || fact.source === 'reflected';
        const decidedAt = (other: Fact): number =>
          other.reason === 'forgotten' ? other.forgottenAt : other.at;
        if (late && others.some((other) => decidedAt(other) > fact.at)) continue;
        const now = Date.now();
        const held = others.find(({ forgottenAt }) => !forgottenAt);
        if (held?.value === fact.value && held.kind === fact.kind) {
          await update('at = ?, kept_at = ?, used_at = ?', 'id = ?', fact.at, now, now, held.id);
          added.push({ ...held, at: fact.at, keptAt: now, usedAt: now });
          continue;
        }
        if (held) await update("forgotten_at = ?, reason = 'replaced'", 'id = ?', now, held.id);
        const { kind, subject, topic, value, source, sessionId, at } = fact;
        const id = randomBytes(8).toString('hex');
        await sql.run(
          `INSERT INTO memory_facts (id, team, "user", key, revision, kind, subject, topic, value, source, session, at, kept_at, used_at)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
          ...[id, team, user, key, revision, kind, subject, topic, value, source, sessionId, at, now, now],
        );
        added.push({ ...fact, id, keptAt: now, usedAt: now, forgottenAt: 0, reason: '' });
      }
      await checkRoom(sql, owner);
      return added;
    });
  }

  /** Newest first. `after` is the id that the page before ended on. */
  list({ team, user }: Owner, { forgotten = false, limit = MAX_FACTS, after = '' } = {}): Promise<Fact[]> {
    const page = after && `AND (at, id) < (SELECT at, id FROM memory_facts WHERE ${OWNER} AND id = ?)`;
    return this.db.all(
      `SELECT ${FIELDS} FROM memory_facts WHERE ${OWNER} AND forgotten_at ${forgotten ? '>' : '='} 0 ${page}
       ORDER BY at DESC, id DESC LIMIT ?`,
      ...[team, user, ...(after ? [team, user, after] : []), limit],
    );
  }

  forget(owner: Owner, id: string): Promise<Fact> {
    return this.write(owner, {}, async (sql, update) => {
      await update("forgotten_at = ?, reason = 'forgotten'", 'id = ? AND forgotten_at = 0', Date.now(), id);
      return read(sql, owner, id);
    });
  }

  /** It replaces whatever has been said on its topic since. */
  restore(owner: Owner, id: string): Promise<Fact> {
    return this.write(owner, {}, async (sql, update) => {
      const now = Date.now();
      await read(sql, owner, id);
      const rivals = 'forgotten_at = 0 AND id <> ? AND key = (SELECT key FROM memory_facts WHERE id = ?)';
      await update("forgotten_at = ?, reason = 'replaced'", rivals, now, id, id);
      await update("forgotten_at = 0, reason = '', kept_at = ?, used_at = ?", 'id = ?', now, now, id);
      await checkRoom(sql, owner);
      return read(sql, owner, id);
    });
  }

  /** Sets the same columns of several facts, each with its own values, the last of which is its id. */
  async updateEach(owner: Owner, set: string, rows: Value[][]): Promise<void> {
    if (rows.length === 0) return;
    await this.write(owner, {}, async (_, update) => {
      for (const values of rows) await update(set, 'id = ? AND forgotten_at = 0', ...values);
    });
  }

  version({ team, user }: Owner): Promise<Version | undefined> {
    return this.db.get(`SELECT epoch, revision FROM memory_owners WHERE ${OWNER}`, team, user);
  }

  /** Since revision 0, only the facts that hold. */
  changedSince({ team, user }: Owner, revision: number): Promise<StoredFact[]> {
    return this.db.all(
      `SELECT ${FIELDS}, embedder, vectors FROM memory_facts
       WHERE ${OWNER} AND revision > ? ${revision ? '' : 'AND forgotten_at = 0'}`,
      ...[team, user, revision],
    );
  }

  private write<T>(
    { team, user }: Owner,
    { create = false },
    work: (sql: Sql, update: Update, revision: number) => Promise<T>,
  ): Promise<T> {
    const step = async (sql: Sql): Promise<T> => {
      // Only an addition may make the owner's row: a late update must not bring back the name of an erased user.
      const epoch = randomBytes(8).toString('hex');
      if (create)
        await sql.run(
          'INSERT INTO memory_owners VALUES (?, ?, ?, 0) ON CONFLICT DO NOTHING',
          team,
          user,
          epoch,
        );
      const raise = `UPDATE memory_owners SET revision = revision + 1 WHERE ${OWNER} RETURNING revision`;
      const { revision = 0 } = (await sql.get<Version>(raise, team, user)) ?? {};
      const update: Update = (set, where, ...values) =>
        sql.run(
          `UPDATE memory_facts SET revision = ?, ${set} WHERE ${where} AND ${OWNER}`,
          revision,
          ...values,
          team,
          user,
        );
      return work(sql, update, revision);
    };
    return this.db.transaction(step, { lock: JSON.stringify([team, user]) });
  }
}

async function read(sql: Sql, { team, user }: Owner, id: string): Promise<Fact> {
  const fact = await sql.get<Fact>(
    `SELECT ${FIELDS} FROM memory_facts WHERE id = ? AND ${OWNER}`,
    id,
    team,
    user,
  );
  if (!fact) throw new HermesError('not_found', `You have no memory with the id "${id}".`);
  return fact;
}

async function checkRoom(sql: Sql, { team, user }: Owner): Promise<void> {
  const held = `SELECT count(*) AS count FROM memory_facts WHERE ${OWNER} AND forgotten_at = 0`;
  const { count = 0 } = (await sql.get<{ count: number }>(held, team, user)) ?? {};
  if (count > MAX_FACTS)
    throw new HermesError('too_large', `A user has at most ${MAX_FACTS} memories. Forget some first.`);
}
