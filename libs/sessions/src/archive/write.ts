import type { Sql } from '@hermes/database';
import type { Caller, PastTurn } from '@hermes/proto';
import type { Known } from '../live/live.js';
import { decodeState, decodeTurn, fileHashesIn, keyOf, type Change } from '../records.js';
import { readSession, wordsOf } from './read.js';
import { addTokens } from './token-totals.js';

const TITLE_CHARS = 100;
/** Far longer than a copy can take to come from Redis. */
const DELETION_REMEMBERED_MS = 3_600_000;

interface Before {
  uid: string;
  saved_at: number;
  turn_count: number;
}

/**
 * Call in a transaction that no other writer of the session can enter. A change may come twice, late,
 * or after its session was deleted, and then does nothing.
 */
export async function writeSession(sql: Sql, change: Change, known?: Known): Promise<void> {
  const { key, uid, savedAt } = change;
  const state = known?.head ?? decodeState(change.state);
  const caller = state.caller as Caller;
  let before = await sql.get<Before>('SELECT uid, saved_at, turn_count FROM sessions WHERE key = ?', key);
  if (before?.uid !== uid) {
    // Its holder's change cannot be late.
    if (!known && (await sql.get('SELECT 1 FROM deleted_sessions WHERE uid = ?', uid))) return;
    if (before) {
      // Redis began it afresh in an outage, not knowing of this one. Both are kept.
      const id = `${state.id}~${before.uid}`;
      await sql.run('UPDATE sessions SET key = ?, id = ? WHERE key = ?', keyOf(caller, id), id, key);
    }
    before = undefined;
  } else if (before.saved_at >= savedAt) return;

  const turns = known?.turns ?? change.turns.map(decodeTurn);
  const hashes = fileHashesIn(turns, new Set(known?.hashes ?? fileHashesIn(state)));
  const earlier = !known && before && hashes.size > 0 ? await readSession(sql, key) : undefined;
  const noted = known?.hashesBefore ?? fileHashesIn(earlier && decodeState(earlier.state));
  await sql.run(
    `INSERT INTO sessions AS s (key, uid, team, "user", id, title, turn_count, fingerprint, created_at, saved_at, state)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET
       title = coalesce(nullif(s.title, ''), excluded.title), turn_count = excluded.turn_count,
       fingerprint = excluded.fingerprint, saved_at = excluded.saved_at, state = excluded.state,
       stage = 'active', idle_tries = 0, claimed_until = 0`,
    ...[key, uid, caller.team, caller.user, state.id, titleOf((turns[0] ?? state.turn)?.request ?? '')],
    ...[state.turnCount, keyOf(caller, state.fingerprint), savedAt, savedAt, change.state],
  );
  for (const [i, turn] of turns.entries()) {
    const number = state.turnCount - turns.length + i;
    await writeTurn(sql, caller, { uid, number, turn, bytes: change.turns[i] as Uint8Array });
    if (turn.startedAt && number >= (before?.turn_count ?? 0)) {
      await addTokens(sql, turn.caller ?? caller, { ...turn.usage, at: turn.startedAt, turns: 1 });
    }
  }

  for (const hash of hashes) {
    if (noted.has(hash)) continue;
    await sql.run(
      'INSERT INTO session_files VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
      uid,
      caller.team,
      hash,
    );
  }
}

function writeTurn(
  sql: Sql,
  caller: Caller,
  { uid, number, turn, bytes }: { uid: string; number: number; turn: PastTurn; bytes: Uint8Array },
): Promise<number> {
  return sql.run(
    `INSERT INTO session_turns VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (uid, number) DO UPDATE SET
       fingerprint = excluded.fingerprint, started_at = excluded.started_at, words = excluded.words, turn = excluded.turn`,
    ...[uid, number, turn.fingerprint ? keyOf(caller, turn.fingerprint) : null, Math.floor(turn.startedAt)],
    ...[wordsOf(`${turn.request} ${turn.answer}`), bytes],
  );
}

function titleOf(request: string): string {
  const line = request.slice(0, 4 * TITLE_CHARS).replace(/[\s\p{Cc}]+/gu, ' ');
  return [...line.trim()].slice(0, TITLE_CHARS).join('');
}

/** Call in a transaction like that of `writeSession`. */
export async function deleteSession(sql: Sql, uid: string): Promise<void> {
  const now = Date.now();
  await sql.run(
    `INSERT INTO loose_files SELECT team, hash, 0, CAST(? AS BIGINT), 0 FROM session_files WHERE uid = ? ORDER BY hash
     ON CONFLICT (team, hash) DO UPDATE SET aside = 0, due_at = excluded.due_at`,
    now,
    uid,
  );
  for (const table of ['session_files', 'session_turns', 'sessions']) {
    await sql.run(`DELETE FROM ${table} WHERE uid = ?`, uid);
  }
  await sql.run('INSERT INTO deleted_sessions VALUES (?, ?) ON CONFLICT DO NOTHING', uid, now);
  await sql.run('DELETE FROM deleted_sessions WHERE deleted_at < ?', now - DELETION_REMEMBERED_MS);
}
