import { join } from 'node:path';
import { shared } from '@hermes/platform';
import { openSqlite, type Sqlite } from '@hermes/sqlite';
import { LONGEST_LESSON, MOST_LESSONS } from './team-lessons.js';
import type { Lesson } from './types.js';

export interface LessonRecord extends Lesson {
  user: string;
}

/** The durable side of learning. A planner replays it at start, then follows it by a cursor. */
export interface LessonStore {
  /** A team's oldest lessons go when it has more than a router would keep. */
  add(lesson: LessonRecord): Promise<void>;
  /** The next page of lessons, oldest first; empty when there are no more. Start from cursor 0. */
  after(cursor: number): Promise<{ lessons: LessonRecord[]; cursor: number }>;
  /** Keeps the example requests that a model wrote for the skill with this content hash. */
  putExamples(hash: string, examples: string[]): Promise<void>;
  /** By hash, for those of `hashes` that have any. */
  examples(hashes: string[]): Promise<Map<string, string[]>>;
  close(): Promise<void>;
}

const PAGE = 1000;
const MIGRATIONS = [
  // AUTOINCREMENT, so that no cursor is ever given out twice.
  `CREATE TABLE lessons (
     cursor INTEGER PRIMARY KEY AUTOINCREMENT,
     team TEXT NOT NULL, user TEXT NOT NULL, query TEXT NOT NULL, expected TEXT NOT NULL, rejected TEXT NOT NULL
   );
   CREATE INDEX lessons_by_team ON lessons (team, cursor);
   CREATE TABLE written_examples (hash TEXT PRIMARY KEY, examples TEXT NOT NULL)`,
];

type LessonRow = Record<'team' | 'user' | 'query' | 'expected' | 'rejected', string> & { cursor: number };

export class SqliteLessonStore implements LessonStore {
  readonly #db: Sqlite;

  constructor(file: string) {
    this.#db = openSqlite(file, MIGRATIONS);
  }

  async add({ team, user, query, expected, rejected = [] }: LessonRecord): Promise<void> {
    const row = [
      team,
      user,
      query.slice(0, LONGEST_LESSON),
      JSON.stringify(expected),
      JSON.stringify(rejected),
    ];
    const run = (sql: string, ...values: (string | number)[]) => this.#db.prepare(sql).run(values);
    this.#db
      .transaction(() => {
        // A request that is repeated every minute must not push out all the others.
        run(
          'DELETE FROM lessons WHERE team = ? AND user = ? AND query = ? AND expected = ? AND rejected = ?',
          ...row,
        );
        run('INSERT INTO lessons (team, user, query, expected, rejected) VALUES (?, ?, ?, ?, ?)', ...row);
        run(
          `DELETE FROM lessons WHERE cursor IN
             (SELECT cursor FROM lessons WHERE team = ? ORDER BY cursor DESC LIMIT -1 OFFSET ?)`,
          team,
          MOST_LESSONS,
        );
      })
      .immediate();
  }

  async after(cursor: number): Promise<{ lessons: LessonRecord[]; cursor: number }> {
    const rows = this.#db
      .prepare('SELECT * FROM lessons WHERE cursor > ? ORDER BY cursor LIMIT ?')
      .all(cursor, PAGE) as LessonRow[];
    const lessons = rows.map(({ team, user, query, expected, rejected }) => ({
      team,
      user,
      query,
      expected: JSON.parse(expected) as string[],
      rejected: JSON.parse(rejected) as string[],
    }));
    return { lessons, cursor: rows.at(-1)?.cursor ?? cursor };
  }

  async putExamples(hash: string, examples: string[]): Promise<void> {
    this.#db
      .prepare('INSERT OR REPLACE INTO written_examples VALUES (?, ?)')
      .run(hash, JSON.stringify(examples));
  }

  async examples(hashes: string[]): Promise<Map<string, string[]>> {
    const rows = this.#db
      .prepare('SELECT * FROM written_examples WHERE hash IN (SELECT value FROM json_each(?))')
      .all(JSON.stringify(hashes)) as { hash: string; examples: string }[];
    return new Map(rows.map(({ hash, examples }) => [hash, JSON.parse(examples) as string[]]));
  }

  async close(): Promise<void> {
    this.#db.close();
  }
}

export const lessonsOf = shared(
  ({ dataDir }): LessonStore => new SqliteLessonStore(join(dataDir, 'lessons.db')),
);
