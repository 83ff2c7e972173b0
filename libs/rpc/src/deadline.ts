import { setMaxListeners } from 'node:events';

/** One for all calls that nothing can cancel, as a signal is costly to make. */
const NEVER = new AbortController().signal;
setMaxListeners(0, NEVER);

/** A signal that aborts with `parent`, or with `late()` after `ms`. Call `release` when the work is over. */
export function withDeadline(
  parent: AbortSignal | undefined,
  ms: number | undefined,
  late: () => Error,
): { signal: AbortSignal; release: () => void } {
  if (ms === undefined) return { signal: parent ?? NEVER, release: () => {} };
  const controller = new AbortController();
  const cancel = (): void => controller.abort(parent?.reason);
  const timer = setTimeout(() => controller.abort(late()), ms);
  if (parent?.aborted) cancel();
  if (parent !== NEVER) parent?.addEventListener('abort', cancel);
  return {
    signal: controller.signal,
    release: () => {
      clearTimeout(timer);
      parent?.removeEventListener('abort', cancel);
    },
  };
}

/** Settles as `work` does, or rejects when the signal aborts. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  if (signal === NEVER) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
