import { execFileSync } from 'node:child_process';
import { readFileSync, renameSync, symlinkSync } from 'node:fs';
import { scratchFolder, writeTree } from '@hermes/testing';
import { expect, it } from 'vitest';
import { openGitStore } from './index.js';

const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@localhost', ...args], { cwd, stdio: 'pipe' })
    .toString()
    .trim();

function remoteAndClone() {
  const root = scratchFolder();
  git(root, 'init', '--bare', 'remote');
  git(root, 'clone', 'remote', 'clone');
  const open = (repo: string, autoSync = true) => openGitStore({ repo, autoSync, dataDir: scratchFolder() });
  return { remote: `${root}/remote`, clone: `${root}/clone`, open };
}

function commit(repo: string, files: Record<string, string>) {
  writeTree(repo, files);
  git(repo, 'add', '.');
  git(repo, 'commit', '-m', 'By hand');
}

it("commits into a person's clone, pushes, and leaves their unfinished work alone", async () => {
  const { remote, clone, open } = remoteAndClone();
  commit(clone, { 'README.md': 'one' });
  writeTree(clone, { 'README.md': 'two' });
  await open(clone).put('a/b', Buffer.from('stored'));

  expect(readFileSync(`${clone}/a/b`, 'utf8')).toBe('stored');
  expect(git(clone, 'status', '--short')).toBe('M README.md');
  expect(git(remote, 'show', 'HEAD:a/b')).toBe('stored');
});

it('neither pushes nor pulls without auto_sync', async () => {
  const { remote, clone, open } = remoteAndClone();
  await open(remote).put('theirs', Buffer.from('1'));
  const store = open(clone, false);
  await store.put('ours', Buffer.from('1'));
  await store.refresh?.();
  expect(await store.get('theirs')).toBeUndefined();
  expect(git(remote, 'ls-tree', '--name-only', 'HEAD')).toBe('theirs');
});

it('with the remote away, still reads, refuses writes and keeps none of them', async () => {
  const { remote, open } = remoteAndClone();
  const store = open(`file://${remote}`);
  await store.put('a', Buffer.from('1'));
  renameSync(remote, `${remote}-away`);
  expect(await store.get('a')).toBeDefined();
  await expect(store.put('b', Buffer.from('1'))).rejects.toMatchObject({ code: 'unavailable' });

  renameSync(`${remote}-away`, remote);
  await store.put('c', Buffer.from('1'));
  expect(git(remote, 'ls-tree', '--name-only', 'HEAD')).toBe('a\nc');
});

it('reports a clone that conflicts with its remote, and leaves it as it was', async () => {
  const { remote, clone, open } = remoteAndClone();
  await open(clone).put('a', Buffer.from('base'));
  await open(remote).put('a', Buffer.from('theirs'));
  commit(clone, { a: 'ours' });
  await expect(open(clone).refresh?.()).rejects.toThrow(/git merge failed/);
  expect(git(clone, 'status', '--short')).toBe('');
  expect(readFileSync(`${clone}/a`, 'utf8')).toBe('ours');
});

it('does not list a link', async () => {
  const { clone, open } = remoteAndClone();
  writeTree(clone, { 'a/file': '' });
  symlinkSync('file', `${clone}/a/link`);
  commit(clone, {});
  const keys = [];
  for await (const { key } of open(clone).list('a/')) keys.push(key);
  expect(keys).toEqual(['a/file']);
});

it('does not push back a commit that was purged from the remote', async () => {
  const { remote, clone, open } = remoteAndClone();
  commit(clone, { 'README.md': 'one' });
  commit(clone, { 'leaked.txt': 'secret' });
  git(clone, 'push', 'origin', 'HEAD');
  const store = open(`file://${remote}`);
  expect(await store.get('leaked.txt')).toBeDefined();
  git(clone, 'push', '--force', 'origin', `HEAD~1:${git(clone, 'branch', '--show-current')}`);

  await store.put('a/b', Buffer.from('stored'));
  expect(git(remote, 'ls-tree', '-r', '--name-only', 'HEAD')).toBe('README.md\na/b');
});
