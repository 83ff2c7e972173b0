import type { Database, Databases, Sql } from '@hermes/database';
import { shared } from '@hermes/platform';
import { LONGEST_LESSON, MOST_LESSONS } from './team-lessons.js';
import type { Lesson } from './types.js';

export interface LessonRecord extends Lesson {
  user: string;
}

const PAGE = 100;
/** SQLite writes on the thread that serves turns, so unhurried lessons share one transaction in this time. */
const GATHER_MS = 250;
const MIGRATIONS = [
  `CREATE TABLE routing_lessons (
     number SERIAL PRIMARY KEY,
     team TEXT NOT NULL, "user" TEXT NOT NULL, query TEXT NOT NULL, expected TEXT NOT NULL, rejected TEXT NOT NULL);
   CREATE INDEX routing_lessons_by_team ON routing_lessons (team, number);
   CREATE INDEX routing_lessons_by_user ON routing_lessons (team, "user", substr(query, 1, 60));
   CREATE TABLE written_examples (hash TEXT PRIMARY KEY, examples TEXT NOT NULL)`,
];

type LessonRow = Record<'team' | 'user' | 'query' | 'expected' | 'rejected', string> & { number: number };

/** The durable side of learning. A planner replays it at start, then follows it by a cursor. */
export class LessonStore {
  /** How often this process has erased a user's lessons. */
  erasures = 0;
  readonly #db: Database;
  readonly #unwritten: LessonRecord[] = [];
  #nextWrite = Promise.resolve();
  #hurry = (): void => {};

  constructor(databases: Databases) {
    this.#db = databases.open('lessons', MIGRATIONS);
  }

  /** A team's oldest lessons go when it has more than a router would keep. */
  add(lesson: LessonRecord, { unhurried = false } = {}): Promise<void> {
    // Writers take turns, so that numbers are committed in order and no cursor passes one that is not.
    // Lessons that come meanwhile share the next turn.
    if (this.#unwritten.push(lesson) === 1) {
      const gathered = new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, GATHER_MS);
        this.#hurry = () => resolve(clearTimeout(timer));
      });
      this.#nextWrite = Promise.allSettled([this.#nextWrite, gathered]).then(() => {
        const lessons = this.#unwritten.splice(0);
        return this.#db.transaction((sql) => write(sql, lessons), { lock: 'add' });
      });
    }
    if (!unhurried || this.#db.dialect !== 'sqlite') this.#hurry();
    return this.#nextWrite;
  }

  /**
   * The next page of lessons, oldest first; empty when there are no more. Start from cursor 0.
   * One with neither user nor query is a mark: all that its team has learned so far must be dropped.
   */
  async after(cursor: number): Promise<{ lessons: LessonRecord[]; cursor: number }> {
    await this.#written();
    const page = 'SELECT * FROM routing_lessons WHERE number > ? ORDER BY number LIMIT ?';
    const rows = await this.#db.all<LessonRow>(page, cursor, PAGE);
    const lessons = rows.map(({ team, user, query, expected, rejected }) => ({
      team,
      user,
      query,
      expected: JSON.parse(expected) as string[],
      rejected: JSON.parse(rejected) as string[],
    }));
    return { lessons, cursor: rows.at(-1)?.number ?? cursor };
  }

  /** Lessons hold the user's own words, so they leave no trace in SQLite's files either. */
  async erase({ team, user }: { team: string; user: string }): Promise<void> {
    await this.#written();
    await this.#db.transaction((sql) => remove(sql, team, user), { lock: 'add' });
    this.erasures++;
    await this.#db.scrub();
  }

  /** Keeps the example requests that a model wrote for the skill with this content hash. */
  async putExamples(hash: string, examples: string[]): Promise<void> {
    await this.#db.run(
      'INSERT INTO written_examples VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET examples = excluded.examples',
      hash,
      JSON.stringify(examples),
    );
  }

  /** By hash, for those of `hashes` that have any. */
  async examples(hashes: string[]): Promise<Map<string, string[]>> {
    const found = new Map<string, string[]>();
    for (const hash of hashes) {
      const one = 'SELECT examples FROM written_examples WHERE hash = ?';
      const row = await this.#db.get<{ examples: string }>(one, hash);
      if (row) found.set(hash, JSON.parse(row.examples) as string[]);
    }
    return found;
  }

  close(): Promise<void> {
    return this.#written();
  }

  #written(): Promise<void> {
    this.#hurry();
    return this.#nextWrite.catch(() => {}); // Those who added were told.
  }
}

/** A planner cannot take one lesson back. So it is told to start the team afresh, and the others' lessons follow again. */
async function remove(sql: Sql, team: string, user: string): Promise<void> {
  if (!(await sql.run('DELETE FROM routing_lessons WHERE team = ? AND "user" = ?', team, user))) return;
  const insert = 'INSERT INTO routing_lessons (team, "user", query, expected, rejected)';
  const mark = await sql.get<LessonRow>(`${insert} VALUES (?, '', '', '[]', '[]') RETURNING number`, team);
  const older = 'FROM routing_lessons WHERE team = ? AND number < ?';
  const values = [team, mark?.number ?? 0];
  await sql.run(
    `${insert} SELECT team, "user", query, expected, rejected ${older} AND query <> '' ORDER BY number`,
    ...values,
  );
  await sql.run(`DELETE ${older}`, ...values);
}

async function write(sql: Sql, lessons: LessonRecord[]): Promise<void> {
  for (const { team, user, query, expected, rejected = [] } of lessons) {
    const row = [
      team,
      user,
      query.slice(0, LONGEST_LESSON),
      JSON.stringify(expected),
      JSON.stringify(rejected),
    ];
    // A request that is repeated every minute must not push out all the others.
    await sql.run(
      `DELETE FROM routing_lessons WHERE team = ? AND "user" = ? AND query = ? AND expected = ? AND rejected = ?
         AND substr(query, 1, 60) = substr(?, 1, 60)`,
      ...row,
      query,
    );
    await sql.run(
      'INSERT INTO routing_lessons (team, "user", query, expected, rejected) VALUES (?, ?, ?, ?, ?)',
      ...row,
    );
  }
  for (const team of new Set(lessons.map((lesson) => lesson.team))) {
    await sql.run(
      `DELETE FROM routing_lessons WHERE team = ? AND number <=
         (SELECT number FROM routing_lessons WHERE team = ? ORDER BY number DESC LIMIT 1 OFFSET ?)`,
      team,
      team,
      MOST_LESSONS,
    );
  }
}

export const lessonsOf = shared(({ databases }) => new LessonStore(databases));
