import type { Database } from '@hermes/database';
import type { FileBytes } from '@hermes/workspace';
import type { Live } from './live/live.js';

/** Far longer than it takes from putting a file to saving the session that names it. */
const ASIDE_MS = 3_600_000;
const CLAIM_MS = 5 * 60_000;

interface Loose {
  team: string;
  hash: string;
  aside: number;
  due_at: number;
}

export async function releaseFiles(db: Database, team: string, hashes: string[]): Promise<void> {
  const release = `INSERT INTO loose_files VALUES (?, ?, 0, ?, 0)
    ON CONFLICT (team, hash) DO UPDATE SET aside = 0, due_at = excluded.due_at`;
  for (const hash of hashes) await db.run(release, team, hash, Date.now());
}

/**
 * A team's sessions share bytes by hash, and one may be putting a deleted session's file again just now.
 * So the bytes are first set aside, where they can still be read, and are discarded only if no session
 * names them an hour later.
 */
export async function removeLooseFiles(
  db: Database,
  live: Live,
  files: FileBytes,
  most: number,
): Promise<boolean> {
  const now = Date.now();
  const dueNow = 'SELECT * FROM loose_files WHERE due_at <= ? AND claimed_until <= ? ORDER BY due_at LIMIT ?';
  const due = await db.all<Loose>(dueNow, now, now, most);
  if (due.some(({ aside }) => aside)) await live.settle('');

  for (const { team, hash, aside, due_at: dueAt } of due) {
    // A deletion that comes meanwhile changes `due_at`, and begins it all again.
    const ifUnchanged = (statement: string, ...values: number[]): Promise<number> =>
      db.run(`${statement} team = ? AND hash = ? AND due_at = ?`, ...values, team, hash, dueAt);
    const claim = 'UPDATE loose_files SET claimed_until = ? WHERE claimed_until <= ? AND';
    if (!(await ifUnchanged(claim, Date.now() + CLAIM_MS, now))) continue;

    const named = await db.get('SELECT 1 FROM session_files WHERE team = ? AND hash = ? LIMIT 1', team, hash);
    if (named || aside) {
      await (named ? files.restore(team, hash) : files.discard(team, hash));
      await ifUnchanged('DELETE FROM loose_files WHERE');
    } else {
      await files.setAside(team, hash);
      await ifUnchanged(
        'UPDATE loose_files SET aside = 1, claimed_until = 0, due_at = ? WHERE',
        Date.now() + ASIDE_MS,
      );
    }
  }
  return due.length === most;
}
