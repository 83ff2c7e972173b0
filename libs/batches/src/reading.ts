import { create, fromBinary } from '@bufbuild/protobuf';
import type { Database } from '@hermes/database';
import {
  BatchSchema,
  ItemResultSchema,
  ItemOutputSchema,
  type Batch,
  type Caller,
  type ItemResult,
  type ItemOutput,
} from '@hermes/proto';
import type { ItemStatus } from './statuses.js';
import type { BatchRow } from './tables.js';

const RESULTS_AT_ONCE = 100;
/** One more result may follow this much, and must still fit a message. */
const PAGE_BYTES = 2 ** 20;

export function outputOf(bytes: Uint8Array | null | undefined): ItemOutput {
  return fromBinary(ItemOutputSchema, bytes ?? new Uint8Array());
}

export function findBatch(db: Database, id: string): Promise<BatchRow | undefined> {
  return db.get<BatchRow>('SELECT * FROM batches WHERE id = ?', id);
}

/** Newest first; with no `owner`, everyone's. */
export function listBatches(
  db: Database,
  { owner, schedules, limit }: { owner?: Caller; schedules: boolean; limit: number },
): Promise<BatchRow[]> {
  return db.all<BatchRow>(
    `SELECT * FROM batches WHERE ${schedules ? `status = 'scheduled'` : `cron = ''`}
     ${owner ? 'AND team = ? AND "user" = ?' : ''} ORDER BY created_at DESC LIMIT ?`,
    ...(owner ? [owner.team, owner.user] : []),
    limit,
  );
}

export async function describeBatch(db: Database, row: BatchRow): Promise<Batch> {
  const counts = await db.all<{ status: ItemStatus; count: number }>(
    'SELECT status, count(*) AS count FROM batch_items WHERE batch_id = ? GROUP BY status',
    row.id,
  );
  const delayed = await db.get<{ output: Uint8Array | null }>(
    `SELECT output FROM batch_items WHERE batch_id = ? AND due_at > 0 AND status = 'pending' LIMIT 1`,
    row.id,
  );
  const { id, name, team, user, status, cron, timezone } = row;
  return create(BatchSchema, {
    ...{ id, name, team, user, status, cron, timezone },
    counts: Object.fromEntries(counts.map((group) => [group.status, group.count])),
    createdAt: row.created_at,
    finishedAt: row.finished_at ?? 0,
    nextRunAt: row.next_run_at ?? 0,
    scheduleId: row.schedule_id,
    delayedBy: outputOf(delayed?.output).failure?.message,
  });
}

interface ResultRow {
  line: number;
  custom_id: string;
  openai_model: string | null;
  status: ItemStatus;
  attempts: number;
  output: Uint8Array | null;
}

/** In pages, as a message for each would wait for the network each time. */
export async function* resultsOf(db: Database, id: string, only: string): AsyncGenerator<ItemResult[]> {
  for (let after = -1; ;) {
    const rows = await db.all<ResultRow>(
      `SELECT line, custom_id, openai_model, status, attempts, output FROM batch_items
       WHERE batch_id = ? AND line > ? ${only && 'AND status = ?'} ORDER BY line LIMIT ${RESULTS_AT_ONCE}`,
      ...[id, after, ...(only ? [only] : [])],
    );
    const page: ItemResult[] = [];
    let bytes = 0;
    for (const { line, status, attempts, output, ...row } of rows) {
      after = line;
      const names = { customId: row.custom_id, openaiModel: row.openai_model ?? undefined };
      page.push(create(ItemResultSchema, { line, status, attempts, output: outputOf(output), ...names }));
      if ((bytes += output?.length ?? 0) < PAGE_BYTES) continue;
      yield page.splice(0);
      bytes = 0;
    }
    if (page.length > 0) yield page;
    if (rows.length < RESULTS_AT_ONCE) return;
  }
}
