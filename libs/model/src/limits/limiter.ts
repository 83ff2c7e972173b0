import { HermesError, toHermesError } from '@hermes/errors';
import type { Ledger, Slot, Ticket } from './ledger.js';

const POLL_MS = 25;
/** Of each kind, in one process. */
const MOST_WAITING = 1000;
/** Later than any time of arrival. */
const BACKGROUND_RANK = 1e13;

interface Waiter extends Ticket {
  deadline: number;
  settle(outcome: Slot | Error): void;
}

export function overloaded(waitMs: number, why = 'The model has more calls than it may take.'): HermesError {
  const retryAfterSeconds = Math.max(1, Math.ceil(waitMs / 1000));
  return new HermesError('overloaded', `${why} Try again in ${retryAfterSeconds} s.`, { retryAfterSeconds });
}

/** This process's line of calls: interactive ones first, then by arrival. Only the first asks the ledger. */
export class Limiter {
  private readonly line: Waiter[] = [];
  private serving = false;
  private wake = (): void => {};

  constructor(readonly ledger: Ledger) {}

  /** Throws `overloaded` after `patienceMs`, or as soon as it is certain that the wait would be longer. */
  async acquire(
    wanted: Omit<Ticket, 'rank'>,
    { patienceMs, signal }: { patienceMs: number; signal: AbortSignal },
  ): Promise<Slot> {
    signal.throwIfAborted();
    const ticket = { ...wanted, rank: Date.now() + (wanted.background ? BACKGROUND_RANK : 0) };
    const deadline = Date.now() + patienceMs;
    const atOnce = this.line.length === 0 ? await this.ledger.take(ticket) : undefined;
    const slot = atOnce && 'release' in atOnce ? atOnce : await this.wait(ticket, deadline, signal);
    return {
      endpoint: slot.endpoint,
      release: () => {
        slot.release();
        this.wake();
      },
    };
  }

  private wait(ticket: Ticket, deadline: number, signal: AbortSignal): Promise<Slot> {
    signal.throwIfAborted();
    const alike = this.line.filter(({ background }) => background === ticket.background);
    if (alike.length >= MOST_WAITING) throw overloaded(0);
    return new Promise((resolve, reject) => {
      const abort = (): void =>
        waiter.settle(signal.reason instanceof Error ? signal.reason : toHermesError(signal.reason));
      const timer = setTimeout(() => waiter.settle(overloaded(0)), Math.max(0, deadline - Date.now()));
      const waiter: Waiter = {
        ...ticket,
        deadline,
        settle: (outcome) => {
          clearTimeout(timer);
          signal.removeEventListener('abort', abort);
          this.line.splice(this.line.indexOf(waiter), 1);
          if (outcome instanceof Error) reject(outcome);
          else resolve(outcome);
        },
      };
      signal.addEventListener('abort', abort);
      this.line.splice(this.line.findLastIndex(({ rank }) => rank <= ticket.rank) + 1, 0, waiter);
      if (this.serving) this.wake();
      else void this.serve();
    });
  }

  private async serve(): Promise<void> {
    this.serving = true;
    for (let first = this.line[0]; first; first = this.line[0]) {
      const answer = await this.ledger.take(first);
      if ('release' in answer) {
        if (this.line.includes(first)) first.settle(answer);
        else answer.release();
        continue;
      }
      const earliest = Date.now() + answer.waitMs;
      // What holds up a background call may not hold up an interactive one that has just come.
      const hopeless = this.line.filter(({ rank, deadline }) => rank >= first.rank && deadline < earliest);
      for (const waiter of hopeless) waiter.settle(overloaded(answer.waitMs));
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        setTimeout(resolve, POLL_MS);
      });
    }
    this.serving = false;
  }
}
