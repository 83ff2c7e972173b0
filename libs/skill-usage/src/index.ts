import type { Databases, Sql } from '@hermes/database';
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
  /** Written behind. The shares may lag by some seconds. */
  record(caller: Caller, use: { id: string; after: string | undefined }): void;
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
const BEHIND_MS = 1000;
const PATIENCE_MS = 250;
const SHARES_KEPT = 200_000;

/** The best shares of one team and scope. */
interface Top {
  limit: number;
  shares: Share[];
}

const weightNow = (): number => 2 ** ((Date.now() - EPOCH) / HALF_LIFE_MS);

export function openSkillUsage(databases: Databases, logger: Logger): SkillUsage {
  const db = databases.open('usage', MIGRATIONS);
  /** By the JSON of team, scope and skill. */
  const unwritten = new Map<string, number>();
  let writing = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  function flush(): Promise<void> {
    clearTimeout(timer);
    // In one order everywhere, so that two planners cannot deadlock.
    const rows = [...unwritten].sort(([a], [b]) => (a < b ? -1 : 1));
    unwritten.clear();
    if (rows.length === 0) return writing;
    const write = async (sql: Sql): Promise<void> => {
      for (const [row, heat] of rows) await sql.run(ADD, ...(JSON.parse(row) as string[]), heat);
    };
    return (writing = writing
      .then(() => db.transaction(write))
      .catch((err: unknown) => logger.debug({ err }, 'Uses were not counted')));
  }

  async function read(key: string, limit: number): Promise<Top> {
    await flush();
    const rows = await db.all<{ skill: string; heat: number }>(TOP, ...(JSON.parse(key) as string[]), limit);
    // One more use of something else is assumed, so that a single use is no certainty.
    const total = rows.reduce((sum, row) => sum + row.heat, weightNow());
    return { limit, shares: rows.map(({ skill, heat }) => ({ id: skill, share: heat / total })) };
  }

  const recent = new LRUCache<string, Top, number>({
    maxSize: SHARES_KEPT,
    sizeCalculation: ({ shares }) => shares.length + 4,
    ttl: FRESH_MS,
    allowStale: true,
    ignoreFetchAbort: true,
    allowStaleOnFetchAbort: true,
    fetchMethod: (key, stale, { context: limit }) =>
      read(key, limit).catch(() => stale ?? { limit, shares: [] }),
  });

  async function shares(team: string, scope: string, limit: number): Promise<Share[]> {
    const key = JSON.stringify([team, scope]);
    const known = recent.get(key, { allowStale: false, noDeleteOnStaleGet: true });
    if (known?.limit === limit) return known.shares;
    const patience = { signal: AbortSignal.timeout(PATIENCE_MS) };
    const found = await recent.fetch(key, {
      ...patience,
      context: limit,
      forceRefresh: true,
      allowStale: !known,
    });
    return found?.shares.slice(0, limit) ?? [];
  }

  return {
    record({ team, user }, { id, after }) {
      if (unwritten.size === 0) timer = setTimeout(() => void flush(), BEHIND_MS).unref();
      for (const scope of ['team', `user:${user}`, ...(after ? [`after:${after}`] : [])]) {
        const [key, row] = [JSON.stringify([team, scope]), JSON.stringify([team, scope, id])];
        unwritten.set(row, (unwritten.get(row) ?? 0) + weightNow());
        // The order can wait, but a list with room gains the skill at once.
        const top = recent.peek(key);
        if (top && top.shares.length < top.limit && !top.shares.some((share) => share.id === id))
          recent.delete(key);
      }
    },
    hottest: (team, limit) => shares(team, 'team', limit),
    usualFor: ({ team, user }, limit) => shares(team, `user:${user}`, limit),
    usuallyAfter: (team, id, limit) => shares(team, `after:${id}`, limit),
    async erase({ team, user }) {
      await flush();
      await db.run('DELETE FROM skill_heat WHERE team = ? AND scope = ?', team, `user:${user}`);
      recent.delete(JSON.stringify([team, `user:${user}`]));
    },
    close: flush,
  };
}

export const skillUsageOf = shared(({ databases, logger }) => openSkillUsage(databases, logger));
