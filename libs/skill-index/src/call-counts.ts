import type { SkillRef } from '@hermes/proto';

type Version = Pick<SkillRef, 'id' | 'hash'>;

export interface Counts {
  calls: number;
  errors: number;
}

/** How often each version of a skill was called, and failed. They are lost with the index. */
export interface CallCounts {
  /** Never waits and never throws. Other processes see the call within about a second. */
  record(version: Version, ok: boolean): void;
  /** By hash, for the versions of one skill that have been called. */
  read(id: string): Promise<Map<string, Counts>>;
}

export interface CountStorage {
  add(counts: (Version & Counts)[]): Promise<void>;
  read(id: string): Promise<Map<string, Counts>>;
}

const FLUSH_MS = 1000;

export class BufferedCallCounts implements CallCounts {
  private readonly pending = new Map<string, Version & Counts>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly storage: CountStorage) {}

  record({ id, hash }: Version, ok: boolean): void {
    const counts = this.pending.get(hash + id) ?? { id, hash, calls: 0, errors: 0 };
    counts.calls++;
    if (!ok) counts.errors++;
    this.pending.set(hash + id, counts);
    this.timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
  }

  async read(id: string): Promise<Map<string, Counts>> {
    await this.flush();
    return this.storage.read(id);
  }

  async flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const counts = [...this.pending.values()];
    this.pending.clear();
    // Dropping calls and their errors together leaves the rate fair; a retry could count them twice.
    if (counts.length > 0) await this.storage.add(counts).catch(() => {});
  }
}
