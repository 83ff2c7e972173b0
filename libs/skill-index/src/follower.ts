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
  /** Takes the reader from one whole state of the index to the next. If it throws, it is told again. */
  onChange(change: IndexChange): void | Promise<void>;
  logger: Logger;
  /** The longest that a started follower lags when a notification is lost. Default 1000. */
  pollMs?: number;
}

const PAGE_ROWS = 500;

/** Keeps one reader's copy of the index current. It never touches the store. */
export class IndexFollower {
  /** The stamp of each entry that the reader holds. */
  private readonly held = new Map<string, string>();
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

  private async advance({ epoch, generation }: IndexHead): Promise<void> {
    const from = this.at?.epoch === epoch && this.at.generation < generation ? this.at.generation : 0;
    const read = await this.readAfter(epoch, from);
    if (!read) return;

    const serves = (id: string): boolean => Boolean(read.rows.get(id)?.entry.length);
    const put = [...read.rows.values()].filter(({ id, stamp }) => serves(id) && this.held.get(id) !== stamp);
    // A read from the start is the whole index, so whatever it lacks is gone.
    const suspects = from === 0 ? this.held.keys() : read.rows.keys();
    const removed = [...suspects].filter((id) => this.held.has(id) && !serves(id));
    if (put.length > 0 || removed.length > 0) {
      await this.options.onChange({
        put: put.map((row) => fromBinary(IndexEntrySchema, row.entry)),
        removed,
      });
    }
    for (const { id, stamp } of put) this.held.set(id, stamp);
    for (const id of removed) this.held.delete(id);
    this.at = read.head;
  }

  /** A row that is written meanwhile moves to the end, so the pages add up to the state at the last one. */
  private async readAfter(
    epoch: string,
    generation: number,
  ): Promise<{ head: IndexHead; rows: Map<string, IndexRow> } | undefined> {
    const rows = new Map<string, IndexRow>();
    for (let cursor = generation; ;) {
      const page = await this.options.index.rowsAfter(cursor, PAGE_ROWS);
      if (page.head?.epoch !== epoch) return undefined;
      for (const row of page.rows) {
        rows.set(row.id, row);
        cursor = row.generation;
      }
      if (page.rows.length < PAGE_ROWS) return { head: page.head, rows };
    }
  }
}
