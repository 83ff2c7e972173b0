import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { call, cleanUp } from './harness.js';

afterAll(cleanUp);

test('a file that was written can be added to, listed and read', async () => {
  const workspace = scratchFolder();
  await call('write-file', { path: 'a/b/笔记.txt', content: 'one\n' }, workspace);
  await call('write-file', { path: 'a\\b\\笔记.txt', content: 'two\n', append: true }, workspace);
  expect((await call('list-files', {}, workspace)).files).toEqual([{ path: 'a/b/笔记.txt', bytes: 8 }]);
  const read = await call('read-file', { path: join(workspace, 'a/b/笔记.txt') }, workspace);
  expect(read).toMatchObject({ path: 'a/b/笔记.txt', content: 'one\ntwo', total_lines: 2 });
});

test('writing over a file says so', async () => {
  const workspace = scratchFolder({ 'a.txt': 'old' });
  expect((await call('write-file', { path: 'a.txt', content: 'new' }, workspace)).summary).toMatch(
    /Replaced/,
  );
  expect(readFileSync(join(workspace, 'a.txt'), 'utf8')).toBe('new');
});

test.each(['.', 'docs', 'new/', 'docs/a.txt/b.txt'])('%s cannot be written as a file', async (path) => {
  const workspace = scratchFolder({ 'docs/a.txt': '' });
  await expect(call('write-file', { path, content: '' }, workspace)).rejects.toThrow(/is (not )?a file/);
});

describe.each([
  ['read-file', {}],
  ['write-file', { content: 'x' }],
  ['list-files', {}],
  ['search-text', { query: 'x' }],
])('%s stays in the workspace', (skill, args) => {
  test('given a path that leaves it', async () => {
    const root = scratchFolder({ 'work/a.txt': '', 'work-2/b.txt': 'x' });
    for (const path of ['../work-2/b.txt', '..\\work-2\\b.txt', join(root, 'work-2/b.txt')]) {
      await expect(call(skill, { ...args, path }, join(root, 'work'))).rejects.toThrow(
        /outside the workspace/,
      );
    }
  });

  test('given a link that leaves it', async () => {
    const [workspace, outside] = [scratchFolder(), scratchFolder()];
    symlinkSync(outside, join(workspace, 'door'));
    await expect(call(skill, { ...args, path: 'door/new.txt' }, workspace)).rejects.toThrow(/is a link/);
    expect(existsSync(join(outside, 'new.txt'))).toBe(false);
  });
});

test('the error for a missing file lists the files that are there', async () => {
  const workspace = scratchFolder({ 'notes.md': '', 'data/a.csv': '' });
  await expect(call('read-file', { path: 'notes.txt' }, workspace)).rejects.toThrow(/data\/a.csv, notes.md/);
});

test('pages cover a file exactly once, a line longer than a page included', async () => {
  const text = [...Array.from({ length: 900 }, (_, i) => `line ${i}`), `a${'😀'.repeat(3000)}`, 'end'].join(
    '\n',
  );
  const workspace = scratchFolder({ 'long.txt': text });
  let [whole, next] = ['', {}];
  for (let pages = 0; next && pages < 10; pages++) {
    const page = await call('read-file', { path: 'long.txt', ...next }, workspace);
    expect(page.content.length).toBeLessThanOrEqual(4000);
    expect(page.content.isWellFormed()).toBe(true);
    if (page.next) expect(page.note).toMatch(/Cut short/);
    whole += (pages > 0 && !next.column ? '\n' : '') + page.content;
    next = page.next;
  }
  expect(whole).toBe(text);
});

test('text reads the same whatever its byte order mark and line ends', async () => {
  const workspace = scratchFolder({
    a: '\ufeffcafé\r\n茶\r\n',
    b: Buffer.from('\ufeffcafé\r茶', 'utf16le'),
    c: Buffer.from('\ufeffcafé\n茶', 'utf16le').swap16(),
  });
  for (const path of 'abc') expect((await call('read-file', { path }, workspace)).content).toBe('café\n茶');
});

test('text in a legacy encoding is flagged, and reads once the encoding is named', async () => {
  const workspace = scratchFolder({ a: Buffer.from('d6d0cec4', 'hex') });
  expect((await call('read-file', { path: 'a' }, workspace)).note).toMatch(/Pass "encoding"/);
  expect((await call('read-file', { path: 'a', encoding: 'gbk' }, workspace)).content).toBe('中文');
});

test('Windows-1252 keeps its euro sign, and is not added to in another encoding', async () => {
  const workspace = scratchFolder({ a: Buffer.from('5 \x80', 'latin1') });
  expect((await call('read-file', { path: 'a', encoding: 'windows-1252' }, workspace)).content).toBe('5 €');
  await expect(call('write-file', { path: 'a', content: 'é', append: true }, workspace)).rejects.toThrow(
    /not UTF-8/,
  );
});

test('a search finds separate accents and no-break spaces', async () => {
  const workspace = scratchFolder({ a: 'cafe\u0301\u00a0noir' });
  expect((await call('search-text', { query: 'café noir' }, workspace)).total).toBe(1);
});

test('reading a workbook points to table-stats', async () => {
  const workspace = scratchFolder({ 'a.xlsx': 'PK\x03\x04\0\0' });
  await expect(call('read-file', { path: 'a.xlsx' }, workspace)).rejects.toThrow(/table-stats/);
});

test('a hidden folder is listed only when it is named', async () => {
  const workspace = scratchFolder({ '.results/1.json': '{}', '.env': '' });
  expect((await call('list-files', {}, workspace))._display).toMatch(/1 file: \.env\.$/);
  expect((await call('list-files', { path: '.results' }, workspace)).total).toBe(1);
});

test('a long listing comes in pages', async () => {
  const workspace = scratchFolder(
    Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`f${i + 10}`, ''])),
  );
  const first = await call('list-files', {}, workspace);
  expect(first._display).toMatch(/60 files.*and 10 more/);
  expect((await call('list-files', first.next, workspace)).files[0].path).toBe('f60');
});

test('a search is literal and ignores case unless told otherwise', async () => {
  const workspace = scratchFolder({ 'a.txt': 'abc\nA.C', 'b/c.txt': 'a.c' });
  const lines = async (args) =>
    (await call('search-text', { query: 'a.c', ...args }, workspace)).matches.map(
      (m) => `${m.path}:${m.line}`,
    );
  expect(await lines({})).toEqual(['a.txt:2', 'b/c.txt:1']);
  expect(await lines({ regex: true, match_case: true, path: 'a.txt' })).toEqual(['a.txt:1']);
});

test('a search says what it cut and what it could not look in', async () => {
  const workspace = scratchFolder({ 'a.txt': `${'-'.repeat(900)}hit\n`.repeat(40), 'b.bin': 'hit\0' });
  const { matches, total, note } = await call('search-text', { query: 'hit' }, workspace);
  expect([matches.length, total]).toEqual([30, 40]);
  expect(matches[0].text).toMatch(/^…-{1,160}hit$/);
  expect(note).toMatch(/first 30.*Not searched.*b\.bin/);
});
