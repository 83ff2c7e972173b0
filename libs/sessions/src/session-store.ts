import type { Caller, PastTurn, Session } from '@hermes/proto';

export const FORMAT_VERSION = 1;

/** A session under its lock. Once another has taken the lock, every write throws `conflict`. */
export interface OpenSession {
  readonly state: Session;
  /** The turns that are still in the context, oldest first. */
  history(): Promise<PastTurn[]>;
  /** Saves the state, and with it in one step any turns that have just finished. */
  save(finished?: PastTurn[]): Promise<void>;
  release(): Promise<void>;
}

export interface TokenUsage {
  team: string;
  user: string;
  turns: number;
  promptTokens: number;
  cachedTokens: number;
  completionTokens: number;
}

/** Ids are the caller's own: two users may use the same one, and never meet. */
export interface SessionStore {
  /** Waits for the session's lock. A session that does not exist yet is made by its first save. */
  open(caller: Caller, id: string, signal: AbortSignal): Promise<OpenSession>;
  /** The last saved state, with no lock. */
  read(caller: Caller, id: string): Promise<Session | undefined>;
  idWithFingerprint(caller: Caller, fingerprint: string): Promise<string | undefined>;
  turnWithFingerprint(caller: Caller, fingerprint: string): Promise<PastTurn | undefined>;
  /** By team and user, for turns that began at or after `since`, in milliseconds. A client's own history has no time, and does not count. */
  tokenUsage(filter: { team?: string; user?: string; since: number }): Promise<TokenUsage[]>;
  close(): Promise<void>;
}
