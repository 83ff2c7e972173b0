import { setImmediate } from 'node:timers/promises';
import { fromBinary } from '@bufbuild/protobuf';
import { IndexEntrySchema, type IndexEntry } from '@hermes/proto';
import type { Logger } from '@hermes/telemetry';
import type { IndexHead, IndexRow, SkillIndex } from './skill-index.js';

export interface IndexChange {
  put: IndexEntry[];
  removed: string[];
}

export interface FollowerOptions {
  index: SkillIndex;
  /** Is given a large change a page at a time, and never one of a half-built index. If it throws, it is told again. */
  onChange(change: IndexChange): void | Promise<void>;
  logger: Logger;
  /** The longest that a started follower lags when a notification is lost. Default 1000. */
  pollMs?: number;
}

const PAGE_ROWS = 200;

/** Keeps one reader's copy of the index current. It never touches the store. */
export class IndexFollower {
  /** Each entry that the reader holds: its stamp, and the last read from the start that met it. */
  private readonly held = new Map<string, { stamp: string; pass: number }>();
  private pass = 0;
  private at?: IndexHead;
  private last: Promise<void> = Promise.resolve();
  private next?: Promise<void>;
  private currentAt = performance.now();
  private failing = false;
  private closed = false;
  private timer?: NodeJS.Timeout;
  private unsubscribe?: () => void;

  constructor(private readonly options: FollowerOptions) {}

  /** Whether the reader has been given a whole index yet. */
  get loaded(): boolean {
    return this.at !== undefined;
  }

  /** How long ago the reader was last seen to hold what the index does. */
  get ageMs(): number {
    return performance.now() - this.currentAt;
  }

  /**
   * Delivers all that was written before this call: one small read if nothing was. Never rejects: with
   * the index down or being rebuilt, the reader keeps what it has.
   */
  catchUp(): Promise<void> {
    // A poll that is under way may have begun before the write, so callers share the one after it.
    this.next ??= this.last = this.last.then(() => {
      this.next = undefined;
      return this.poll();
    });
    return this.next;
  }

  /** Follows in the background from now on. */
  start(): void {
    if (this.timer) return;
    const wake = (): void => void this.catchUp();
    this.timer = setInterval(wake, this.options.pollMs ?? 1000).unref();
    this.unsubscribe = this.options.index.subscribe?.(wake);
    wake();
  }

  /** Leaves the index open. */
  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.timer);
    this.unsubscribe?.();
    await this.last;
  }

  private async poll(): Promise<void> {
    if (this.closed) return;
    try {
      const head = await this.options.index.head();
      const unchanged = head?.epoch === this.at?.epoch && head?.generation === this.at?.generation;
      if (head?.whole && !unchanged) await this.advance(head);
      if (head?.whole) this.currentAt = performance.now();
      this.failing = false;
    } catch (err) {
      if (!this.failing) this.options.logger.warn({ err }, 'Published skills may be out of date');
      this.failing = true;
    }
  }

  /** A row that is written meanwhile moves to the end, so the pages add up to the state at the last one. */
  private async advance({ epoch, generation }: IndexHead): Promise<void> {
    const from = this.at?.epoch === epoch && this.at.generation < generation ? this.at.generation : 0;
    if (from === 0) this.pass++;
    for (let cursor = from; !this.closed; await setImmediate()) {
      const { head, rows } = await this.options.index.rowsAfter(cursor, PAGE_ROWS);
      if (head?.epoch !== epoch) return;
      const last = rows.length < PAGE_ROWS;
      await this.deliver(rows, last && from === 0);
      if (last) return void (this.at = head);
      cursor = rows.at(-1)!.generation;
    }
  }

  private async deliver(rows: IndexRow[], endsPass: boolean): Promise<void> {
    const put: IndexRow[] = [];
    const removed: string[] = [];
    for (const row of rows) {
      const held = this.held.get(row.id);
      if (held) held.pass = this.pass;
      if (row.entry.length > 0 && held?.stamp !== row.stamp) put.push(row);
      if (row.entry.length === 0 && held) removed.push(row.id);
    }
    // A read from the start is the whole index, so whatever it lacks is gone.
    if (endsPass) this.held.forEach(({ pass }, id) => pass < this.pass && removed.push(id));
    if (put.length > 0 || removed.length > 0)
      await this.options.onChange({
        put: put.map((row) => fromBinary(IndexEntrySchema, row.entry)),
        removed,
      });
    for (const { id, stamp } of put) this.held.set(id, { stamp, pass: this.pass });
    for (const id of removed) this.held.delete(id);
  }
}
