import type { CallCounts } from './call-counts.js';

export interface IndexHead {
  /** New each time the index is begun from nothing. Generations compare only within an epoch. */
  epoch: string;
  /** Rises with every row that is written. */
  generation: number;
  /** False until the first build of this epoch has covered the whole store. */
  whole: boolean;
}

export interface IndexRow {
  id: string;
  /** The builder's note of what the row was made from. Never empty. */
  stamp: string;
  /** An encoded `IndexEntry`, or no bytes for a skill that does not serve. */
  entry: Uint8Array;
  generation: number;
}

export interface IndexWrite {
  id: string;
  /** The stamp that the row must still have; empty if there must be no row. */
  expected: string;
  stamp: string;
  /** Left out to keep the row's entry as it is. */
  entry?: Uint8Array;
}

/** The metadata index: one row for each skill. Everything in it can be made again from the store. */
export interface SkillIndex {
  /** Undefined if the index was never begun, or has been wiped wholly or in part. */
  head(): Promise<IndexHead | undefined>;
  /** The first `limit` rows written after a generation, in order, and the head at the same instant. */
  rowsAfter(generation: number, limit: number): Promise<{ head?: IndexHead; rows: IndexRow[] }>;
  /** Calls back soon after some writes, but may miss any of them. Returns the way to stop. */
  subscribe?(onWrite: () => void): () => void;

  /** The head, of a new and empty epoch if there was none. */
  begin(): Promise<IndexHead>;
  /** The stamps of these skills, or of all. */
  stamps(ids?: string[]): Promise<Map<string, string>>;
  /** One atomic step. Returns the ids that another builder wrote first. Throws if the epoch is over. */
  write(epoch: string, writes: IndexWrite[]): Promise<string[]>;
  /** Throws if the epoch is over. */
  markWhole(epoch: string): Promise<void>;

  readonly callCounts: CallCounts;
  close(): Promise<void>;
}

export const WIPED = 'The index was wiped while it was being written. The next reconcile rebuilds it.';
