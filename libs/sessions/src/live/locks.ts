import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Live } from './live.js';

const POLL_MS = 50;

export interface Lock {
  token: string;
  /** Never fails: a lock that cannot be given back runs out. */
  release(): Promise<void>;
}

/** Waits for leases, and renews them while they are held. */
export class Locks {
  private readonly released = new EventEmitter().setMaxListeners(0);

  constructor(private readonly live: Live) {}

  async acquire(key: string, signal: AbortSignal): Promise<Lock> {
    const lease = { key, token: randomUUID() };
    for (signal.throwIfAborted(); !(await this.live.tryLock(lease)); signal.throwIfAborted()) {
      // Another process cannot say when it is done, so it is asked.
      const poll = setTimeout(() => this.released.emit(key), POLL_MS);
      await once(this.released, key, { signal }).catch(() => {});
      clearTimeout(poll);
    }
    // If no renewal succeeds and another takes the lock, the next write finds out.
    const renewal = setInterval(
      () => void this.live.renew(lease).catch(() => {}),
      this.live.leaseMs / 4,
    ).unref();
    return {
      token: lease.token,
      release: async () => {
        clearInterval(renewal);
        await this.live.unlock(lease).catch(() => {});
        this.released.emit(key);
      },
    };
  }
}
