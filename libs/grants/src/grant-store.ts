import { setTimeout } from 'node:timers/promises';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import type { Database } from '@hermes/database';
import { shared } from '@hermes/platform';
import { GrantSchema, SkillGrantSchema, type Grant, type SkillGrant, type SkillRef } from '@hermes/proto';
import { LRUCache } from 'lru-cache';
import { mergeGrants } from './needs.js';

export const MIGRATIONS = [
  `CREATE TABLE grants (
    skill_id TEXT PRIMARY KEY, team TEXT NOT NULL, packed BLOB NOT NULL,
    granted_by TEXT NOT NULL, granted_at BIGINT NOT NULL
  )`,
];
/** How long another process may go on using a grant that has changed. */
const FRESH_MS = 2000;
/** How long a call waits for the database if it has an earlier answer, and how old that may be. */
const PATIENCE_MS = 250;
const KEPT_MS = 5 * 60_000;

type SkillName = Pick<SkillRef, 'id' | 'team'>;

interface Known {
  grant: Promise<Grant | undefined>;
  askedAt: number;
}

interface Row {
  skill_id: string;
  packed: Uint8Array;
  granted_by: string;
  granted_at: number;
}

/** The team is part of the match, as a local skill can give itself the id of a published one. */
const SELECT = 'SELECT packed FROM grants WHERE skill_id = ? AND team = ?';

export class GrantStore {
  private readonly recent = new LRUCache<string, Known>({ max: 20_000, ttl: KEPT_MS });

  constructor(private readonly database: Database) {}

  /** In an outage it gives the last grant that it saw. With none, it throws. */
  of({ id, team }: SkillName): Promise<Grant | undefined> {
    const key = JSON.stringify([id, team]);
    const before = this.recent.get(key);
    if (before && performance.now() - before.askedAt < FRESH_MS) return before.grant;

    const read = this.database
      .get<Row>(SELECT, id, team)
      .then((row) => row && fromBinary(GrantSchema, row.packed));
    const grant = before
      ? Promise.race([read.catch(() => before.grant), setTimeout(PATIENCE_MS, before.grant, { ref: false })])
      : read;
    const known = { grant, askedAt: performance.now() };
    // Only an answer from the database gives the entry a new life.
    this.recent.set(key, known, { noUpdateTTL: true });
    const isLatest = (): boolean => this.recent.peek(key) === known;
    read.then(
      () => isLatest() && this.recent.set(key, { ...known, grant: read }),
      () => isLatest() && !before && this.recent.delete(key),
    );
    return known.grant;
  }

  /** Returns all that the skill then has. */
  async add({ id, team }: SkillName, more: Grant, user: string): Promise<Grant> {
    const whole = await this.database.transaction(
      async (sql) => {
        const row = await sql.get<Row>(SELECT, id, team);
        const grant = mergeGrants(row && fromBinary(GrantSchema, row.packed), more);
        await sql.run('DELETE FROM grants WHERE skill_id = ?', id);
        const values = [id, team, toBinary(GrantSchema, grant), user, Date.now()];
        await sql.run('INSERT INTO grants VALUES (?, ?, ?, ?, ?)', ...values);
        return grant;
      },
      { lock: 'grants' },
    );
    this.recent.clear();
    return whole;
  }

  /** Whether there was one. */
  async revoke(skillId: string): Promise<boolean> {
    const removed = await this.database.run('DELETE FROM grants WHERE skill_id = ?', skillId);
    this.recent.clear();
    return removed > 0;
  }

  async list(): Promise<SkillGrant[]> {
    const rows = await this.database.all<Row>('SELECT * FROM grants ORDER BY skill_id');
    return rows.map((row) =>
      create(SkillGrantSchema, {
        skillId: row.skill_id,
        grant: fromBinary(GrantSchema, row.packed),
        grantedBy: row.granted_by,
        grantedAtMs: row.granted_at,
      }),
    );
  }
}

export const grantsOf = shared(({ databases }) => new GrantStore(databases.open('grants', MIGRATIONS)));
