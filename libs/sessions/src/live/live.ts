import type { PastTurn, Session } from '@hermes/proto';
import type { Change, SavedSession } from '../records.js';
import type { Owner } from '../session-store.js';

export interface Lease {
  key: string;
  token: string;
}

export type Head = Pick<
  Session,
  'id' | 'caller' | 'turnCount' | 'firstTurnInContext' | 'fingerprint' | 'turn'
>;

/** What a session's holder knows of its change, which spares decoding it again. */
export interface Known {
  head: Head;
  turns: PastTurn[];
  /** Of the files that the state names, and that the state before it named. */
  hashes: Set<string>;
  hashesBefore: Set<string>;
  /** Since this holder's last save, nothing has changed that a session is listed or found by. */
  stateOnly: boolean;
}

/**
 * Where sessions in use are locked and kept: Redis, or the archive's own database. A lease that has run out
 * may be taken by another, and only that stops its holder from writing.
 */
export interface Live {
  readonly leaseMs: number;
  tryLock(lease: Lease): Promise<boolean>;
  renew(lease: Lease): Promise<unknown>;
  unlock(lease: Lease): Promise<unknown>;

  /** The newest copy. With a token, it is about to be used. */
  load(key: string, token?: string): Promise<SavedSession | undefined>;
  turns(session: SavedSession, from: number, to: number): Promise<Uint8Array[]>;
  /** False if another has taken the lock. */
  write(token: string, change: Change, known: Known): Promise<boolean>;
  idWithFingerprint(owner: Owner, fingerprint: string): Promise<string | undefined>;

  /** Brings the archive up to date for the keys that begin so; with none, for what this process has released. */
  settle(keyPrefix?: string): Promise<void>;
  /** Drops a copy that the archive has too. */
  evict(key: string): Promise<void>;
  /** After a session has left the archive. */
  forget(key: string): Promise<void>;
  close(): Promise<void>;
}
