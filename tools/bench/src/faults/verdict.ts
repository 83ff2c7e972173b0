import type { Item } from './workload.js';

export interface Result {
  custom_id: string;
  status: string;
  attempts: number;
  result: unknown;
}

export interface Evidence {
  items: Item[];
  /** At the end. */
  results: Result[];
  /** Results of succeeded items, as they were first seen while the faults went on. */
  earlier: Map<string, string>;
  /** The witness's count for each write, the chats' included. */
  writes: Map<string, number>;
  /** The batch's writes that were under way when a fault began. */
  inFlight: Set<string>;
}

/** For each figure, the ids that it counts. */
export function judge({ items, results, earlier, writes, inFlight }: Evidence): Record<string, string[]> {
  const byId = new Map<string, Result[]>();
  for (const result of results) byId.set(result.custom_id, [...(byId.get(result.custom_id) ?? []), result]);
  const those = (test: (item: Item, result: Result | undefined) => unknown): string[] =>
    items.filter((item) => test(item, byId.get(item.id)?.[0])).map(({ id }) => id);
  // The skill's own answer must be in the result, so a model's apology is no success.
  const worked = ({ id }: Item, result?: Result): boolean =>
    result?.status === 'succeeded' &&
    JSON.stringify(result.result).replaceAll('\\', '').includes(`"id":"${id}"`);

  return {
    items_lost: those(
      (item, result) =>
        !['succeeded', 'failed', 'unknown'].includes(result?.status ?? '') ||
        (item.writes && result?.status === 'succeeded' && !writes.has(item.id)),
    ),
    results_duplicated: those(
      ({ id }, result) =>
        (byId.get(id)?.length ?? 0) > 1 || (earlier.has(id) && earlier.get(id) !== JSON.stringify(result)),
    ),
    writes_repeated: [...writes].filter(([, count]) => count > 1).map(([id]) => id),
    safe_items_failed: those((item, result) => !item.writes && !worked(item, result)),
    writes_failed: those(
      (item, result) => item.writes && result?.status !== 'unknown' && !worked(item, result),
    ),
    unknown_outcomes: those((_, result) => result?.status === 'unknown'),
    unknown_not_in_flight: those(({ id }, result) => result?.status === 'unknown' && !inFlight.has(id)),
    writes_in_flight: those(({ id, writes }) => writes && inFlight.has(id)),
    items_retried: those((_, result) => (result?.attempts ?? 0) > 1),
  };
}
