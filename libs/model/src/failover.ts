import { setTimeout as sleep } from 'node:timers/promises';
import type { Endpoint } from './endpoint.js';
import { EndpointFailure } from './failure.js';
import { overloaded, type Limiter } from './limits/limiter.js';
import type { Chunk } from './reply-builder.js';

/** An endpoint that failed is the last choice for this long. */
const REST_MS = 10_000;
const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 8000;

export interface FailoverOptions {
  /** Best first. */
  endpoints: Endpoint[];
  limiter: Limiter;
  /** For each endpoint. */
  maxRetries: number;
  /** For the limits and for pauses, over all the tries of a call. */
  maxWaitMs: number;
}

export interface ModelCall {
  body: object;
  raw: boolean;
  background: boolean;
  signal: AbortSignal;
}

/** Makes each call within the limits, and tries it again or elsewhere until its reply has begun. */
export class Failover {
  private readonly failedAt = new Map<Endpoint, number>();

  constructor(private readonly options: FailoverOptions) {}

  async *call({ body, raw, background, signal }: ModelCall): AsyncGenerator<Chunk> {
    const { endpoints, limiter, maxRetries } = this.options;
    const tries = new Map(endpoints.map((endpoint) => [endpoint, 0]));
    let patienceMs = this.options.maxWaitMs;
    for (;;) {
      const choices = [...tries.keys()].sort((a, b) => this.restLeft(a) - this.restLeft(b));
      const asked = Date.now();
      const wanted = { endpoints: choices.map(({ name }) => name), background };
      const slot = await limiter.acquire(wanted, { patienceMs, signal });
      patienceMs -= Date.now() - asked;
      const endpoint = choices.find(({ name }) => name === slot.endpoint) as Endpoint;
      let begun = false;
      let backoffMs: number;
      try {
        for await (const chunk of endpoint.call(body, raw, signal)) {
          begun = true;
          yield chunk;
        }
        this.failedAt.delete(endpoint);
        return;
      } catch (error) {
        if (!(error instanceof EndpointFailure) || error.remedy === 'none') throw error;
        this.failedAt.set(endpoint, Date.now());
        if (error.pauseMs) await limiter.ledger.pause(endpoint.name, error.pauseMs);
        const tried = (tries.get(endpoint) ?? 0) + 1;
        if (error.remedy === 'retry' && tried <= maxRetries) tries.set(endpoint, tried);
        else tries.delete(endpoint);
        if (begun || tries.size === 0) throw lastWord(error);
        const goOnNow = error.pauseMs !== undefined || [...tries.values()].includes(0);
        backoffMs = goOnNow ? 0 : Math.min(FIRST_BACKOFF_MS * 2 ** (tried - 1), LONGEST_BACKOFF_MS);
      } finally {
        slot.release();
      }
      if (backoffMs > 0)
        await sleep(backoffMs * (1 - Math.random() / 4), undefined, { signal }).catch(() => {});
    }
  }

  private restLeft(endpoint: Endpoint): number {
    return Math.max(0, (this.failedAt.get(endpoint) ?? 0) + REST_MS - Date.now());
  }
}

function lastWord(failure: EndpointFailure): Error {
  const busy = failure.remedy === 'retry' && (failure.status === 429 || failure.pauseMs !== undefined);
  return busy ? overloaded(failure.pauseMs ?? 0, failure.message) : failure;
}
