import type { Sql, Value } from '@hermes/database';
import { HermesError } from '@hermes/errors';
import { keyOf, type SavedSession } from '../records.js';
import type { ListQuery, Owner, SessionSummary } from '../session-store.js';

/** A batch item's session is no conversation: it is not listed, and leaves no memories. */
export const BATCH_PREFIX = 'batch:';
const MOST_WORDS = 10;

/** Text as it is searched. SQLite folds the case of ASCII alone, so that is done here. */
export function wordsOf(text: string): string {
  return text.normalize('NFKC').toLowerCase().replaceAll('\0', ' ');
}

export function readSession(sql: Sql, key: string): Promise<SavedSession | undefined> {
  return sql.get('SELECT key, uid, saved_at AS "savedAt", state FROM sessions WHERE key = ?', key);
}

export async function readTurns(sql: Sql, uid: string, from: number, to: number): Promise<Uint8Array[]> {
  if (from >= to) return [];
  const range = 'SELECT turn FROM session_turns WHERE uid = ? AND number >= ? AND number < ? ORDER BY number';
  return (await sql.all<{ turn: Uint8Array }>(range, uid, from, to)).map(({ turn }) => turn);
}

export async function findByFingerprint(
  sql: Sql,
  owner: Owner,
  fingerprint: string,
): Promise<string | undefined> {
  const newest = 'SELECT id FROM sessions WHERE fingerprint = ? ORDER BY saved_at DESC LIMIT 1';
  return (await sql.get<{ id: string }>(newest, keyOf(owner, fingerprint)))?.id;
}

export async function findTurn(sql: Sql, owner: Owner, fingerprint: string): Promise<Uint8Array | undefined> {
  const newest = 'SELECT turn FROM session_turns WHERE fingerprint = ? ORDER BY started_at DESC LIMIT 1';
  return (await sql.get<{ turn: Uint8Array }>(newest, keyOf(owner, fingerprint)))?.turn;
}

export async function listSessions(
  sql: Sql,
  owner: Owner,
  { id, text = '', stage, limit, after }: ListQuery,
): Promise<{ sessions: SessionSummary[]; next?: string }> {
  const conditions: [string, ...Value[]][] = [['team = ? AND "user" = ?', owner.team, owner.user]];
  if (id === undefined) conditions.push([`substr(id, 1, ${BATCH_PREFIX.length}) <> ?`, BATCH_PREFIX]);
  else conditions.push(['key = ?', keyOf(owner, id)]);
  if (stage) conditions.push(['stage = ?', stage]);
  if (after) {
    const [, savedAt, key] = /^(\d{1,15})\.(\w+)$/.exec(after) ?? [];
    if (!key) throw new HermesError('invalid_request', '"after" must be the "next" of an earlier page.');
    conditions.push(['(saved_at, key) < (?, ?)', Number(savedAt), key]);
  }
  const words = wordsOf(text).split(/\s+/).filter(Boolean).slice(0, MOST_WORDS);
  if (words.length > 0) {
    const holdsAll = words.map(() => "words LIKE ? ESCAPE '!'").join(' AND ');
    const patterns = words.map((word) => `%${word.replace(/[!%_]/g, '!$&')}%`);
    conditions.push([
      `EXISTS (SELECT 1 FROM session_turns t WHERE t.uid = s.uid AND ${holdsAll})`,
      ...patterns,
    ]);
  }

  const rows = await sql.all<SessionSummary & { key: string }>(
    `SELECT key, id, title, stage, turn_count AS "turnCount", created_at AS "createdAt", saved_at AS "updatedAt"
     FROM sessions s WHERE ${conditions.map(([condition]) => condition).join(' AND ')}
     ORDER BY saved_at DESC, key DESC LIMIT ?`,
    ...conditions.flatMap(([, ...values]) => values),
    limit + 1,
  );
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    sessions: rows.slice(0, limit),
    next: last && `${last.updatedAt}.${last.key}`,
  };
}
