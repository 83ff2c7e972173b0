import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { expect, test } from 'vitest';
import { openSqlite } from './index.js';

const first = 'CREATE TABLE notes (text TEXT)';
const second = 'ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3';

test('a later release migrates an older file and keeps its rows', () => {
  const file = join(scratchFolder(), 'a.db');
  const old = openSqlite(file, [first]);
  old.exec("INSERT INTO notes VALUES ('kept')");
  old.close();
  expect(openSqlite(file, [first, second]).prepare('SELECT * FROM notes').all()).toEqual([
    { text: 'kept', stars: 3 },
  ]);
});

test('a file from a newer release is refused', () => {
  const file = join(scratchFolder(), 'a.db');
  openSqlite(file, [first, second]).close();
  expect(() => openSqlite(file, [first])).toThrow(/newer release/);
});
