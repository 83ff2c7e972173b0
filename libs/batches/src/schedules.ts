import type { Database } from '@hermes/database';
import { HermesError, messageOf } from '@hermes/errors';
import { changeBatch, newBatchId } from './tables.js';

export async function nextRun(cron: string, timezone: string, after: number): Promise<number> {
  const { CronExpressionParser } = await import('cron-parser');
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    throw new HermesError('invalid_request', `"${timezone}" is not a time zone such as Europe/Berlin.`);
  }
  try {
    // The parser would fill in missing fields, and run "0 9" at a time that nobody meant.
    if (!/^@\w+$|^\S+(\s+\S+){4}$/.test(cron.trim())) throw new Error('it needs five fields');
    return CronExpressionParser.parse(cron.trim(), { tz: timezone, currentDate: after }).next().getTime();
  } catch (error) {
    throw new HermesError(
      'invalid_request',
      `"${cron}" is not a cron schedule such as "0 9 * * 1-5": ${messageOf(error)}.`,
    );
  }
}

/**
 * Starts a copy of each schedule that is due. The copy and the next time are saved in one step, so it fires
 * once however many planners ask. Missed times make one run, and none is made while the last is unfinished.
 */
export async function fireSchedules(db: Database, now: number): Promise<void> {
  const due = await db.all<{ id: string }>(
    `SELECT id FROM batches WHERE status = 'scheduled' AND next_run_at <= ?`,
    now,
  );
  for (const { id } of due) {
    await changeBatch(db, id, async (sql, { next_run_at: at, cron, timezone }) => {
      if (at === null || at > now) return;
      await sql.run(
        'UPDATE batches SET next_run_at = ? WHERE id = ?',
        await nextRun(cron, timezone, now),
        id,
      );
      if (await sql.get(`SELECT id FROM batches WHERE status = 'running' AND schedule_id = ?`, id)) return;
      const copy = newBatchId();
      await sql.run(
        `INSERT INTO batches (id, team, "user", caller, name, status, created_at, schedule_id)
         SELECT ?, team, "user", caller, name, 'running', ?, id FROM batches WHERE id = ?`,
        ...[copy, now, id],
      );
      await sql.run(
        `INSERT INTO batch_items (batch_id, line, custom_id, openai_model, input, status, due_at)
         SELECT ?, line, custom_id, openai_model, input, 'pending', 0 FROM batch_items WHERE batch_id = ?`,
        ...[copy, id],
      );
    });
  }
}
