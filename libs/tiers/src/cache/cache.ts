/**
 * Bytes that may vanish at any time. A damaged entry reads as a miss. While the backend is out of reach,
 * calls reject with `unavailable`, and they work again once it is back.
 */
export interface Cache {
  get(key: string): Promise<Uint8Array | undefined>;
  /** False when the bytes were not kept. The key's earlier value is gone either way. */
  set(key: string, bytes: Uint8Array, options?: { ttlSeconds?: number }): Promise<boolean>;
  delete(key: string): Promise<void>;
  /** What counts against the budget. Absent where the backend cannot tell. */
  contents?(): Promise<{ entries: number; bytes: number }>;
  close(): Promise<void>;
}

export interface CacheLimits {
  maxBytes: number;
  /** Counted from the write; reading does not extend it. */
  ttlSeconds: number;
}

/** How long a server may take over one command. Any longer and the store would have been quicker. */
export const SERVER_TIMEOUT_MS = 2000;

/** Roughly what a backend spends on an entry besides its key and value. */
const BOOKKEEPING_BYTES = 256;

/** What an entry takes out of the budget, so that many tiny ones are bounded too. */
export function chargeFor(key: string, stored: Uint8Array): number {
  return Buffer.byteLength(key) + stored.length + BOOKKEEPING_BYTES;
}
