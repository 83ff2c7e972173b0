import type { Platform } from '@hermes/platform';

/** Far past any source's last retry. */
const KEPT_MS = 7 * 24 * 3600_000;

const MIGRATIONS = [
  `CREATE TABLE deliveries (id TEXT PRIMARY KEY, at BIGINT NOT NULL);
   CREATE INDEX deliveries_by_time ON deliveries (at);`,
];

/** The function returned is true for the first gateway to claim a delivery, and for no other. */
export function openDeliveries({ databases }: Platform): (id: string) => Promise<boolean> {
  const database = databases.open('channels', MIGRATIONS);
  return async (id) => {
    const now = Date.now();
    await database.run('DELETE FROM deliveries WHERE at < ?', now - KEPT_MS);
    return (await database.run('INSERT INTO deliveries VALUES (?, ?) ON CONFLICT DO NOTHING', id, now)) > 0;
  };
}
