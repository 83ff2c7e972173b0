import { setTimeout as sleep } from 'node:timers/promises';
import { ITEM_STATUSES } from '@hermes/batches';
import { toHermesError } from '@hermes/errors';
import { BatchService, type Batch } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { Connection } from '../../connect.js';
import { counted, notify, plain } from '../../output.js';

const BAR_CELLS = 24;
const [FIRST_POLL_MS, LONGEST_POLL_MS] = [25, 500];
/** Where there is no terminal, a line at most this often. */
const LOG_MS = 10_000;
const PATIENCE_MS = 120_000;

const sum = ({ counts }: Batch, statuses: readonly string[]): number =>
  statuses.reduce((total, status) => total + (counts[status] ?? 0), 0);

export const totalOf = (batch: Batch): number => sum(batch, ITEM_STATUSES);
export const doneOf = (batch: Batch): number => sum(batch, ['succeeded', 'failed', 'unknown', 'cancelled']);
export const isRunning = ({ status }: Batch): boolean => status === 'running' || status === 'cancelling';

/** "3 running, 120 succeeded, 1 failed". */
export function tally({ counts }: Batch): string {
  return ITEM_STATUSES.filter((status) => counts[status])
    .map((status) => `${counts[status]?.toLocaleString('en-US')} ${status.replace('_', ' ')}`)
    .join(', ');
}

/** What holds it up, by kind. */
function holdUpsOf({ id, counts, delayedBy }: Batch): Map<string, string> {
  const holdUps = new Map<string, string>();
  if (counts.awaiting_approval) holdUps.set('approval', `To approve: hsr approvals list --batch ${id}`);
  if (delayedBy) holdUps.set('delay', `Waiting to try again: ${delayedBy}`);
  return holdUps;
}

/** What its owner can do next. */
export function adviceOn(batch: Batch): string[] {
  const { failed, unknown } = batch.counts;
  const list = `hsr batch results ${batch.id} --status`;
  return [
    ...holdUpsOf(batch).values(),
    ...(failed ? [`The causes: ${list} failed`] : []),
    ...(unknown ? [`${counted(unknown, 'write')} may or may not have happened: ${list} unknown`] : []),
  ];
}

function barOf(batch: Batch, secondsLeft: number): string {
  const [done, total] = [doneOf(batch), totalOf(batch)];
  const bar = '█'.repeat(Math.floor((BAR_CELLS * done) / total)).padEnd(BAR_CELLS, '░');
  const time = secondsLeft < 90 ? `${Math.ceil(secondsLeft)} s` : `${Math.round(secondsLeft / 60)} min`;
  const left = Number.isFinite(secondsLeft) ? `  ${time} left` : '';
  return `${bar} ${done}/${total}${left}  ${tally(batch)}`;
}

/** Shows a batch's progress until it ends or the user interrupts, and returns it as last seen. */
export async function follow({ transport, call }: Connection, first: Batch): Promise<Batch> {
  const batches = createClient(BatchService, transport);
  const { stderr } = process;
  const began = Date.now();
  const said = new Set<string>();
  let [batch, heardAt, loggedAt, interrupted] = [first, began, began, false];
  // A second signal ends the process at once.
  const interrupt = (): void => void (interrupted = true);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, interrupt);
  const clear = (): void => void (stderr.isTTY && stderr.write('\r\x1b[K'));
  try {
    for (let ms = FIRST_POLL_MS; isRunning(batch) && !interrupted; ms = Math.min(ms * 1.5, LONGEST_POLL_MS)) {
      for (const [kind, line] of holdUpsOf(batch)) {
        if (said.has(kind)) continue;
        said.add(kind);
        clear();
        notify(line);
      }
      const perSecond = (doneOf(batch) - doneOf(first)) / ((Date.now() - began) / 1000);
      const bar = barOf(batch, (totalOf(batch) - doneOf(batch)) / perSecond);
      if (stderr.isTTY) stderr.write(`\r${plain(bar).slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
      else if (Date.now() - loggedAt > LOG_MS) {
        loggedAt = Date.now();
        notify(tally(batch));
      }
      await sleep(ms);
      try {
        batch = (await batches.getBatch({ id: batch.id }, call)).batch as Batch;
        heardAt = Date.now();
      } catch (error) {
        // The batch outlives a restart of the gateway, and so should the watching of it.
        if (!toHermesError(error).retryable || Date.now() - heardAt > PATIENCE_MS) throw error;
      }
    }
    return batch;
  } finally {
    clear();
    for (const signal of ['SIGINT', 'SIGTERM']) process.off(signal, interrupt);
  }
}
