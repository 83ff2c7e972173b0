import { join } from 'node:path';
import type { Caller } from '@hermes/proto';
import { shared } from '@hermes/platform';
import { openSqlite } from '@hermes/sqlite';

/** A skill's share of the uses asked about, from 0 to 1. */
export interface Share {
  id: string;
  share: number;
}

/** Which skills are used, by whom and after what. Recent uses count most. Nothing crosses between teams. */
export interface SkillUsage {
  record(caller: Caller, use: { id: string; after: string | undefined }): Promise<void>;
  hottest(team: string, limit: number): Promise<Share[]>;
  usualFor(caller: Caller, limit: number): Promise<Share[]>;
  usuallyAfter(team: string, id: string, limit: number): Promise<Share[]>;
  close(): Promise<void>;
}

const MIGRATIONS = [
  `CREATE TABLE heat (team TEXT, scope TEXT, skill TEXT, heat REAL NOT NULL, PRIMARY KEY (team, scope, skill)) WITHOUT ROWID;
   CREATE INDEX hottest ON heat (team, scope, heat DESC);`,
];

// Rather than ageing every row, each use weighs twice what one did a half-life earlier. Both numbers are
// part of the stored format. A double holds that for about eighty years.
const EPOCH = Date.UTC(2026, 0);
const HALF_LIFE_MS = 30 * 24 * 3600 * 1000;

export function openSkillUsage(dataDir: string): SkillUsage {
  const db = openSqlite(join(dataDir, 'usage.db'), MIGRATIONS);
  const add = db.prepare(
    'INSERT INTO heat VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET heat = heat + excluded.heat',
  );
  const top = db.prepare(
    'SELECT skill, heat FROM heat WHERE team = ? AND scope = ? ORDER BY heat DESC, skill LIMIT ?',
  );
  const weightNow = (): number => 2 ** ((Date.now() - EPOCH) / HALF_LIFE_MS);

  async function shares(team: string, scope: string, limit: number): Promise<Share[]> {
    const rows = top.all(team, scope, limit) as { skill: string; heat: number }[];
    // One more use of something else is assumed, so that a single use is no certainty.
    const total = rows.reduce((sum, row) => sum + row.heat, weightNow());
    return rows.map(({ skill, heat }) => ({ id: skill, share: heat / total }));
  }

  return {
    async record({ team, user }, { id, after }) {
      const scopes = ['team', `user:${user}`, ...(after ? [`after:${after}`] : [])];
      db.transaction(() => scopes.forEach((scope) => add.run(team, scope, id, weightNow()))).immediate();
    },
    hottest: (team, limit) => shares(team, 'team', limit),
    usualFor: ({ team, user }, limit) => shares(team, `user:${user}`, limit),
    usuallyAfter: (team, id, limit) => shares(team, `after:${id}`, limit),
    close: async () => void db.close(),
  };
}

export const skillUsageOf = shared(({ dataDir }) => openSkillUsage(dataDir));
