import type { Database, Databases } from '@hermes/database';

/** A task whose gateway has been silent this long is taken to be lost. */
export const LEASE_MS = 30_000;
/** Far past any source's last retry. */
const KEPT_MS = 7 * 24 * 3600_000;

const MIGRATIONS = [
  `CREATE TABLE deliveries (
     channel TEXT, id TEXT, thread TEXT NOT NULL, at BIGINT NOT NULL,
     -- Null once it has been answered.
     held_until BIGINT,
     PRIMARY KEY (channel, id));
   CREATE INDEX deliveries_by_time ON deliveries (at);
   CREATE INDEX deliveries_held ON deliveries (channel, held_until) WHERE held_until IS NOT NULL;`,
];

/** The tasks of one channel that some gateway has acknowledged. What they said is not kept. */
export class Deliveries {
  private readonly db: Database;

  constructor(
    databases: Databases,
    private readonly channel: string,
  ) {
    this.db = databases.open('channels', MIGRATIONS);
  }

  /** True for the first gateway to claim a task, and for no other. */
  async claim(id: string, thread: string): Promise<boolean> {
    const now = Date.now();
    await this.db.run('DELETE FROM deliveries WHERE at < ?', now - KEPT_MS);
    const insert = 'INSERT INTO deliveries VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING';
    return (await this.db.run(insert, this.channel, id, thread, now, now + LEASE_MS)) > 0;
  }

  renew(ids: string[]): Promise<void> {
    return this.hold(ids, Date.now() + LEASE_MS);
  }

  finish(id: string): Promise<void> {
    return this.hold([id], null);
  }

  /** The threads of the tasks whose gateway has died. Each is given to one caller. */
  async takeLost(): Promise<string[]> {
    const take =
      'UPDATE deliveries SET held_until = NULL WHERE channel = ? AND held_until < ? RETURNING thread';
    return (await this.db.all<{ thread: string }>(take, this.channel, Date.now())).map(
      ({ thread }) => thread,
    );
  }

  private async hold(ids: string[], until: number | null): Promise<void> {
    if (ids.length === 0) return;
    await this.db.run(
      `UPDATE deliveries SET held_until = ?
       WHERE channel = ? AND held_until IS NOT NULL AND id IN (${ids.map(() => '?').join()})`,
      ...[until, this.channel, ...ids],
    );
  }
}
