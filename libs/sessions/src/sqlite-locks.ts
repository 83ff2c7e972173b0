import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { hostname } from 'node:os';
import type { Sqlite } from '@hermes/sqlite';

const LEASE_MS = 15_000;
const POLL_MS = 50;

export interface Lock {
  /** Ask inside the transaction that writes. */
  isHeld(): boolean;
  release(): void;
}

interface Holder {
  token: string;
  host: string;
  pid: number;
  expires_at: number;
}

/** Named locks that hold across the processes sharing a database, and end with their holder. */
export class SqliteLocks {
  private readonly released = new EventEmitter().setMaxListeners(0);
  private readonly sql;

  constructor(private readonly db: Sqlite) {
    this.sql = {
      holder: db.prepare('SELECT token, host, pid, expires_at FROM locks WHERE name = ?'),
      take: db.prepare('INSERT OR REPLACE INTO locks VALUES (?, ?, ?, ?, ?)'),
      renew: db.prepare('UPDATE locks SET expires_at = ? WHERE name = ? AND token = ?'),
      drop: db.prepare('DELETE FROM locks WHERE name = ? AND token = ?'),
    };
  }

  async acquire(name: string, signal: AbortSignal): Promise<Lock> {
    const token = randomUUID();
    const holder = (): Holder | undefined => this.sql.holder.get(name) as Holder | undefined;
    const take = this.db.transaction(() => {
      if (isLive(holder())) return false;
      this.sql.take.run(name, token, hostname(), process.pid, Date.now() + LEASE_MS);
      return true;
    });
    for (signal.throwIfAborted(); !take.immediate(); signal.throwIfAborted()) {
      // Another process cannot say when it is done, so it is asked.
      const poll = setTimeout(() => this.released.emit(name), POLL_MS);
      await once(this.released, name, { signal }).catch(() => {});
      clearTimeout(poll);
    }

    const renewal = setInterval(() => {
      try {
        this.sql.renew.run(Date.now() + LEASE_MS, name, token);
      } catch {
        // The next renewal may succeed; if none does, the next write finds the lock lost.
      }
    }, LEASE_MS / 3).unref();
    return {
      isHeld: () => holder()?.token === token,
      release: () => {
        clearInterval(renewal);
        if (this.db.open) this.sql.drop.run(name, token);
        this.released.emit(name);
      },
    };
  }
}

function isLive(holder: Holder | undefined): boolean {
  if (!holder || holder.expires_at < Date.now()) return false;
  if (holder.host !== hostname()) return true;
  try {
    return process.kill(holder.pid, 0); // Signal 0 only asks whether it exists.
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
