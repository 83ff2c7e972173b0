import { HermesError } from '@hermes/errors';
import { untilAborted } from '@hermes/rpc';
import { memoryOfTree } from '@hermes/sandbox';
import type { MemoryTier, Resident } from '@hermes/tiers';
import type { Connection } from './connect.js';

/** A server's connection, opened on demand. A stdio server's process is a resident of the memory tier. */
export class Link implements Resident {
  bytes = 0;
  loadMs = 0;
  users = 0;
  current: Connection | undefined;
  private opening: Promise<Connection> | undefined;
  /** Whether a call has wanted the connection. A process that was only asked for its tools is not kept. */
  private called = false;
  private readonly leaving = new Set<Promise<void>>();

  constructor(
    readonly key: string,
    private readonly memory: MemoryTier,
    private readonly open: () => Promise<Connection>,
  ) {}

  get inUse(): boolean {
    return this.users > 0;
  }

  /** Runs `work` on the connection. Concurrent users open it once. */
  async use<T>(
    { signal, keep }: { signal: AbortSignal; keep: boolean },
    work: (connection: Connection, wasOpen: boolean) => Promise<T>,
  ): Promise<T> {
    this.users++;
    this.called ||= keep;
    try {
      if (this.current) return await work(this.current, true);
      this.opening ??= this.admit().finally(() => (this.opening = undefined));
      return await work(await untilAborted(this.opening, signal), false);
    } finally {
      this.users--;
      if (!this.inUse && !this.called && this.current?.pid) await this.evict();
      this.memory.trim();
    }
  }

  /** Servers grow, so this is done at each check too. */
  async measure(): Promise<void> {
    if (this.current?.pid) this.bytes = await memoryOfTree(this.current.pid);
    this.memory.resized(this);
  }

  async evict(): Promise<void> {
    const { current } = this;
    if (!current) return;
    this.current = undefined;
    this.called &&= this.inUse;
    this.memory.forget(this);
    const gone = current.close().catch(() => {});
    this.leaving.add(gone);
    await gone;
    this.leaving.delete(gone);
  }

  async close(): Promise<void> {
    await this.opening?.catch(() => {});
    await Promise.all([this.evict(), ...this.leaving]);
  }

  private async admit(): Promise<Connection> {
    const began = performance.now();
    this.memory.trim(this.bytes);
    const connection = (this.current = await this.open());
    this.loadMs = performance.now() - began;
    await this.measure();
    if (this.current !== connection)
      throw new HermesError('unavailable', 'It stopped as soon as it had started.');
    if (connection.pid) this.memory.add(this);
    return connection;
  }
}
