import type { Caller, PastTurn, Session } from '@hermes/proto';
import type { FileBytes } from '@hermes/workspace';

export type Owner = Pick<Caller, 'team' | 'user'>;
export const STAGES = ['active', 'idle', 'archived'] as const;
export type Stage = (typeof STAGES)[number];

/** A session under its lock. Once another has taken the lock, every write throws `conflict`. */
export interface OpenSession {
  readonly state: Session;
  /** The turns that are still in the context, oldest first. Later calls share them, so change none. */
  history(): Promise<PastTurn[]>;
  /** Saves the state as it is now, and with it in one step any turns that have just finished. */
  save(finished?: PastTurn[]): Promise<void>;
  release(): Promise<void>;
}

export interface SessionSummary {
  id: string;
  /** The start of its first request. */
  title: string;
  stage: Stage;
  turnCount: number;
  createdAt: number;
  updatedAt: number;
}

export interface ListQuery {
  /** Only the session with this id. */
  id?: string;
  /** Words that one turn must hold, in its request or its answer. */
  text?: string;
  stage?: Stage;
  limit: number;
  /** The `next` of the page before. */
  after?: string;
}

export interface Tokens {
  promptTokens: number;
  cachedTokens: number;
  completionTokens: number;
}

export interface TokenUsage extends Owner, Tokens {
  turns: number;
}

export interface UsageFilter extends Partial<Owner> {
  keyId?: string;
  /** In milliseconds. Totals are kept by the hour, so the whole of that hour counts. */
  since: number;
}

/** How long after its last use a session reaches each stage. Infinity is never. */
export interface AgeRules {
  idleMs: number;
  archiveMs: number;
  purgeMs: number;
  /** Called by one process, and again later if it throws. */
  onIdle: (caller: Caller, id: string) => Promise<void>;
  /** How many sessions one call may take through each stage. */
  most: number;
  signal: AbortSignal;
}

/** Ids are the caller's own: two users may use the same one, and never meet. */
export interface SessionStore {
  /** Waits for the session's lock. A session that does not exist yet is made by its first save. */
  open(caller: Caller, id: string, signal: AbortSignal): Promise<OpenSession>;
  /** The last saved state, with no lock. */
  read(owner: Owner, id: string): Promise<Session | undefined>;
  /** Finished turns, numbered from 0, whether or not they are still in the context. */
  transcript(owner: Owner, id: string, range?: { from?: number; limit?: number }): Promise<PastTurn[]>;
  /** The last used first. */
  list(owner: Owner, query: ListQuery): Promise<{ sessions: SessionSummary[]; next?: string }>;
  /** A hint: check the fingerprint again under the lock. */
  idWithFingerprint(owner: Owner, fingerprint: string): Promise<string | undefined>;
  turnWithFingerprint(owner: Owner, fingerprint: string): Promise<PastTurn | undefined>;

  /** By team and user. Totals outlive their sessions. A client's own history has no time, and does not count. */
  tokenUsage(filter: UsageFilter): Promise<TokenUsage[]>;
  /** Counts a model call that was part of no turn. */
  addUsage(caller: Caller, tokens: Tokens): Promise<void>;

  /** Waits for a turn under way. False if there is no such session. */
  delete(owner: Owner, id: string, signal?: AbortSignal): Promise<boolean>;
  /** Deletes all of a user's sessions, and returns how many. */
  eraseUser(owner: Owner): Promise<number>;
  /** Moves sessions on to the stages that are due. True if more may be. */
  age(rules: AgeRules): Promise<boolean>;
  /** Has the bytes of these files removed in time, unless a session names them. */
  releaseFiles(team: string, hashes: string[]): Promise<void>;
  /** Removes the bytes of files that only deleted sessions held. True if more may be due. */
  removeLooseFiles(files: FileBytes, most: number): Promise<boolean>;
  close(): Promise<void>;
}
