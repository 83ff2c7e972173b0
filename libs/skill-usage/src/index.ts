import type { Databases } from '@hermes/database';
import { shared } from '@hermes/platform';
import type { Caller } from '@hermes/proto';
import type { Logger } from '@hermes/telemetry';
import { LRUCache } from 'lru-cache';

/** A skill's share of the uses asked about, from 0 to 1. */
export interface Share {
  id: string;
  share: number;
}

/**
 * Which skills are used, by whom and after what. Recent uses count most. Nothing crosses between teams.
 * It is only a hint, so no method fails, or holds up a turn, when the database is away.
 */
export interface SkillUsage {
  /** Written in the background. */
  record(caller: Caller, use: { id: string; after: string | undefined }): Promise<void>;
  hottest(team: string, limit: number): Promise<Share[]>;
  usualFor(caller: Caller, limit: number): Promise<Share[]>;
  usuallyAfter(team: string, id: string, limit: number): Promise<Share[]>;
  /** Forgets what is usual for one user. */
  erase(owner: Pick<Caller, 'team' | 'user'>): Promise<void>;
  close(): Promise<void>;
}

const MIGRATIONS = [
  `CREATE TABLE skill_heat (
     team TEXT, scope TEXT, skill TEXT, heat DOUBLE PRECISION NOT NULL, PRIMARY KEY (team, scope, skill));
   CREATE INDEX skill_heat_by_heat ON skill_heat (team, scope, heat DESC);`,
];
const ADD = `INSERT INTO skill_heat VALUES (?, ?, ?, ?)
  ON CONFLICT (team, scope, skill) DO UPDATE SET heat = skill_heat.heat + excluded.heat`;
const TOP =
  'SELECT skill, heat FROM skill_heat WHERE team = ? AND scope = ? ORDER BY heat DESC, skill LIMIT ?';

// Rather than ageing every row, each use weighs twice what one did a half-life earlier. Both numbers are
// part of the stored format. A double holds that for about eighty years.
const EPOCH = Date.UTC(2026, 0);
const HALF_LIFE_MS = 30 * 24 * 3600 * 1000;
const FRESH_MS = 5000;
const PATIENCE_MS = 250;
const SHARES_KEPT = 200_000;

const weightNow = (): number => 2 ** ((Date.now() - EPOCH) / HALF_LIFE_MS);

export function openSkillUsage(databases: Databases, logger: Logger): SkillUsage {
  const db = databases.open('usage', MIGRATIONS);
  /** By the JSON of team, scope and skill. Uses that come during a write share the next. */
  const unwritten = new Map<string, number>();
  let writing = Promise.resolve();

  async function write(): Promise<void> {
    // In one order everywhere, so that two planners cannot deadlock.
    const rows = [...unwritten].sort(([a], [b]) => (a < b ? -1 : 1));
    unwritten.clear();
    await db.transaction(async (sql) => {
      for (const [row, heat] of rows) await sql.run(ADD, ...(JSON.parse(row) as string[]), heat);
    });
  }

  async function read(query: string): Promise<Share[]> {
    const rows = await db.all<{ skill: string; heat: number }>(TOP, ...(JSON.parse(query) as string[]));
    // One more use of something else is assumed, so that a single use is no certainty.
    const total = rows.reduce((sum, row) => sum + row.heat, weightNow());
    return rows.map(({ skill, heat }) => ({ id: skill, share: heat / total }));
  }

  const recent = new LRUCache<string, Share[]>({
    maxSize: SHARES_KEPT,
    sizeCalculation: (found) => found.length + 4,
    max: SHARES_KEPT / 4,
    ttl: FRESH_MS,
    allowStale: true,
    ignoreFetchAbort: true,
    allowStaleOnFetchAbort: true,
    fetchMethod: (query, stale) => read(query).catch(() => stale ?? []),
  });

  async function shares(team: string, scope: string, limit: number): Promise<Share[]> {
    const query = JSON.stringify([team, scope, limit]);
    if (db.dialect === 'sqlite') return writing.then(() => read(query)).catch(() => []);
    return (await recent.fetch(query, { signal: AbortSignal.timeout(PATIENCE_MS) })) ?? [];
  }

  return {
    async record({ team, user }, { id, after }) {
      if (unwritten.size === 0) {
        writing = writing.then(write).catch((err: unknown) => logger.debug({ err }, 'Uses were not counted'));
      }
      for (const scope of ['team', `user:${user}`, ...(after ? [`after:${after}`] : [])]) {
        const row = JSON.stringify([team, scope, id]);
        unwritten.set(row, (unwritten.get(row) ?? 0) + weightNow());
      }
    },
    hottest: (team, limit) => shares(team, 'team', limit),
    usualFor: ({ team, user }, limit) => shares(team, `user:${user}`, limit),
    usuallyAfter: (team, id, limit) => shares(team, `after:${id}`, limit),
    async erase({ team, user }) {
      await writing;
      await db.run('DELETE FROM skill_heat WHERE team = ? AND scope = ?', team, `user:${user}`);
    },
    close: () => writing,
  };
}

export const skillUsageOf = shared(({ databases, logger }) => openSkillUsage(databases, logger));
