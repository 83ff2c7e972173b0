export const MINUTE_MS = 60_000;

export interface Limits {
  concurrent: number;
  perMinute: number;
}

export interface Ticket {
  /** Those that would do, best first. */
  endpoints: string[];
  background: boolean;
  /** Its place in line: the lowest goes first. */
  rank: number;
}

export interface Slot {
  endpoint: string;
  release(): void;
}

/** No slot can be had for at least `waitMs`. It is 0 when that depends on other calls. */
export interface Refusal {
  waitMs: number;
}

/** Counts the calls under way, and knows which endpoints asked for a pause. */
export interface Ledger {
  take(ticket: Ticket): Promise<Slot | Refusal>;
  pause(endpoint: string, ms: number): Promise<void>;
}

/** Background calls leave a fifth of each limit free, so that a person need not wait for one to end. */
export function limitsFor({ background }: Ticket, limits: Limits): Limits {
  const share = (limit: number): number => (background ? Math.max(1, Math.floor(limit * 0.8)) : limit);
  return { concurrent: share(limits.concurrent), perMinute: share(limits.perMinute) };
}

/** For one process. */
export function localLedger(limits: Limits): Ledger {
  const pausedUntil = new Map<string, number>();
  const starts: number[] = [];
  let running = 0;
  return {
    async take(ticket) {
      const now = Date.now();
      const { concurrent, perMinute } = limitsFor(ticket, limits);
      const pauses = ticket.endpoints.map((name) => Math.max(0, (pausedUntil.get(name) ?? 0) - now));
      while (starts[0] !== undefined && starts[0] <= now - MINUTE_MS) starts.shift();
      const waitMs = Math.max(Math.min(...pauses), (starts.at(-perMinute) ?? 0) + MINUTE_MS - now);
      if (waitMs > 0 || running >= concurrent) return { waitMs };
      running++;
      if (perMinute < Infinity) starts.push(now);
      return { endpoint: ticket.endpoints[pauses.indexOf(0)] as string, release: () => void running-- };
    },
    async pause(endpoint, ms) {
      pausedUntil.set(endpoint, Math.max(pausedUntil.get(endpoint) ?? 0, Date.now() + ms));
    },
  };
}
