import type { Database } from '@hermes/database';
import type { Owner } from './fact.js';
import type { Setback } from './setbacks.js';
import { OWNER } from './tables.js';

/** Older turns are not read for facts, so nothing need be kept about them. */
export const REVIEWED_DAYS = 30;

/** How far each session has been read for facts, and the setbacks that wait for reflection. */
export class ReviewStore {
  constructor(private readonly db: Database) {}

  /** When the last turn that was read began. */
  async readUntil({ team, user }: Owner, sessionId: string): Promise<number> {
    const query = `SELECT until FROM memory_read WHERE ${OWNER} AND session = ?`;
    return (await this.db.get<{ until: number }>(query, team, user, sessionId))?.until ?? 0;
  }

  markRead({ team, user }: Owner, sessionId: string, until: number, setbacks: Setback[]): Promise<void> {
    return this.db.transaction(async (sql) => {
      for (const setback of setbacks) {
        const insert = 'INSERT INTO memory_setbacks VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING';
        await sql.run(insert, team, user, sessionId, setback.at, JSON.stringify(setback));
      }
      await sql.run(
        `INSERT INTO memory_read VALUES (?, ?, ?, ?)
         ON CONFLICT (team, "user", session) DO UPDATE SET until = excluded.until`,
        ...[team, user, sessionId, until],
      );
    });
  }

  /** The oldest first. */
  async waitingSetbacks(limit: number): Promise<(Owner & { sessionId: string; setback: Setback })[]> {
    const rows = await this.db.all<Owner & { sessionId: string; setback: string }>(
      'SELECT team, "user", session AS "sessionId", setback FROM memory_setbacks ORDER BY at LIMIT ?',
      limit,
    );
    return rows.map((row) => ({ ...row, setback: JSON.parse(row.setback) as Setback }));
  }

  /** False if it was gone: another planner took it, or its user was erased. */
  async takeSetback({ team, user }: Owner, sessionId: string, { at }: Setback): Promise<boolean> {
    const remove = `DELETE FROM memory_setbacks WHERE ${OWNER} AND session = ? AND at = ?`;
    return (await this.db.run(remove, team, user, sessionId, at)) > 0;
  }
}
