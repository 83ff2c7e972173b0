import { setImmediate } from 'node:timers/promises';

/** Long work that yields wherever it may be paused. */
export type Steps<Result> = Generator<void, Result>;

const SLICE_MS = 8;
const SORTED_AT_ONCE = 2000;

export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Lets the event loop run between slices, and gives up once `signal` aborts. */
export async function inSlices(steps: Steps<void>, signal: AbortSignal): Promise<void> {
  for (let until = performance.now() + SLICE_MS; !steps.next().done;) {
    if (performance.now() < until) continue;
    await setImmediate();
    if (signal.aborted) return void steps.return();
    until = performance.now() + SLICE_MS;
  }
}

/** A merge sort, as `sort` cannot be paused. */
export function* sorted<T>(items: T[], keyOf: (item: T) => string): Steps<T[]> {
  yield;
  if (items.length <= SORTED_AT_ONCE) return items.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const left = yield* sorted(items.slice(0, items.length >> 1), keyOf);
  const right = yield* sorted(items.slice(items.length >> 1), keyOf);
  const merged: T[] = [];
  let taken = 0;
  for (const item of left) {
    while (taken < right.length && keyOf(right[taken] as T) < keyOf(item)) merged.push(right[taken++] as T);
    if (merged.push(item) % 64 === 0) yield;
  }
  return merged.concat(right.slice(taken));
}
