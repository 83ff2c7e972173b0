import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { expect, it, onTestFinished } from 'vitest';
import { SqliteLessonStore, type LessonRecord } from './lesson-store.js';
import { MOST_LESSONS } from './team-lessons.js';

function open(folder = scratchFolder()): SqliteLessonStore {
  const store = new SqliteLessonStore(join(folder, 'lessons.db'));
  onTestFinished(() => store.close());
  return store;
}

function lesson(team: string, query: string): LessonRecord {
  return { team, user: 'ana', query, expected: ['a'], rejected: ['b'] };
}

it('lets another connection replay lessons, then follow them', async () => {
  const folder = scratchFolder();
  const [writer, reader] = [open(folder), open(folder)];
  await writer.add(lesson('red', 'one'));
  const replay = await reader.after(0);
  expect(replay.lessons).toEqual([lesson('red', 'one')]);
  expect(await reader.after(replay.cursor)).toEqual({ lessons: [], cursor: replay.cursor });
  await writer.add(lesson('red', 'one'));
  expect((await reader.after(replay.cursor)).lessons).toHaveLength(1);
  expect((await reader.after(0)).lessons).toHaveLength(1);
});

it("bounds each team without touching another's lessons", async () => {
  const store = open();
  await store.add(lesson('blue', 'kept'));
  for (let n = 0; n <= MOST_LESSONS; n++) await store.add(lesson('red', `${n}`));
  expect((await store.after(0)).lessons.slice(0, 2)).toEqual([lesson('blue', 'kept'), lesson('red', '1')]);
});

it('keeps written examples by content hash', async () => {
  const store = open();
  await store.putExamples('h1', ['put on some jazz']);
  expect(await store.examples(['h1', 'h2'])).toEqual(new Map([['h1', ['put on some jazz']]]));
});
