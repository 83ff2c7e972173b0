import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';

/** The request that the running code works for. It follows awaits and timers by itself. */
export interface TraceContext {
  readonly traceId: string;
  /** The stage under way, here or in whoever called. */
  readonly spanId?: string;
  /** The trace came from outside, marked as not to be exported. */
  readonly unsampled?: boolean;
  readonly owner?: { team: string; user: string };
}

const TRACE_ID = /^(?!0{32})[0-9a-f]{32}$/;
/** W3C trace context. Only a later version may add fields. */
const TRACEPARENT = /^(?!ff|00-.{53})[0-9a-f]{2}-(\w{32})-((?!0{16})[0-9a-f]{16})-([0-9a-f]{2})(-|$)/;

const storage = new AsyncLocalStorage<TraceContext | undefined>();

let randomHex = '';

/** A turn takes ten ids, so they are cut from one draw. */
function newId(digits: number): string {
  if (randomHex.length < digits) randomHex = randomBytes(1024).toString('hex');
  const id = randomHex.slice(0, digits);
  randomHex = randomHex.slice(digits);
  return id;
}

export const newTraceId = (): string => newId(32);
export const newSpanId = (): string => newId(16);

export const isTraceId = (text: unknown): text is string => typeof text === 'string' && TRACE_ID.test(text);

export const currentTrace = (): TraceContext | undefined => storage.getStore();

/** With no context, it starts what must outlive the request that happened to need it first. */
export function inTrace<T>(context: TraceContext | undefined, work: () => T): T {
  return storage.run(context, work);
}

/** A generator resumes in the context of whoever reads it, so each step must enter its own again. */
export function streamInTrace<Item, Result>(
  context: TraceContext | undefined,
  steps: AsyncGenerator<Item, Result>,
): AsyncGenerator<Item, Result> {
  return {
    next: () => storage.run(context, () => steps.next()),
    return: (value) => storage.run(context, () => steps.return(value)),
    throw: (error) => storage.run(context, () => steps.throw(error)),
    [Symbol.asyncIterator]() {
      return this;
    },
  } as AsyncGenerator<Item, Result>;
}

/** The context of a caller's work: under the stage that is running, if that is of the same trace. */
export function traceOf(caller: { traceId: string; team: string; user: string }): TraceContext | undefined {
  const current = currentTrace();
  const traceId = caller.traceId || current?.traceId;
  const parent = traceId === current?.traceId ? current : undefined;
  return traceId
    ? { traceId, spanId: parent?.spanId, unsampled: parent?.unsampled, owner: caller }
    : undefined;
}

/** Undefined for a header that is absent or malformed, which the standard says to ignore. */
export function parseTraceparent(header: unknown): TraceContext | undefined {
  const [, traceId, spanId, flags = ''] = (typeof header === 'string' && TRACEPARENT.exec(header)) || [];
  return isTraceId(traceId) ? { traceId, spanId, unsampled: parseInt(flags, 16) % 2 === 0 } : undefined;
}

export function currentTraceparent(): string | undefined {
  const { traceId, spanId, unsampled } = currentTrace() ?? {};
  return spanId && isTraceId(traceId) ? `00-${traceId}-${spanId}-${unsampled ? '00' : '01'}` : undefined;
}
