import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { openFolderStore, openGitStore, openS3Store, type ObjectStore } from '@hermes/object-store';
import type { IndexEntry } from '@hermes/proto';
import { haveServer, startMinio, startRedis, type S3Server } from '@hermes/services';
import { packSkill } from '@hermes/skill-format';
import {
  INDEX_JOB_FORMAT,
  IndexFollower,
  openIndexQueue,
  openLocalIndex,
  openRedisIndex,
} from '@hermes/skill-index';
import { publish, rollBack, SkillStore } from '@hermes/skill-store';
import { silentLogger as logger } from '@hermes/telemetry';
import { scratchFolder, suiteThatNeeds, writeTree } from '@hermes/testing';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { IndexBuilder } from './index.js';

const NEVER = 3_600_000;
const eventually = (check: () => unknown) => vi.waitFor(check, 30_000);
const manifest = (description: string, body = '') =>
  `---\nname: notes\ndescription: ${description}\n---\n${body}`;

async function setUp(
  objects: ObjectStore,
  options: { redis?: { url: string; key: string }; reconcileMs?: number } = {},
) {
  const { redis, reconcileMs } = options;
  const store = new SkillStore(objects);
  const index = redis ? await openRedisIndex(redis) : openLocalIndex(scratchFolder());
  const queue = openIndexQueue({ redis, logger });
  const builder = new IndexBuilder({ store, index, queue, logger, settleMs: 0, reconcileMs });
  const entries = new Map<string, IndexEntry>();
  const follower = new IndexFollower({
    index,
    logger,
    onChange({ put, removed }) {
      for (const entry of put) entries.set(entry.id, entry);
      for (const id of removed) entries.delete(id);
    },
  });
  onTestFinished(async () => {
    for (const part of [builder, queue, follower, index, objects]) await part.close();
  });
  return {
    ...{ store, index, queue, builder, entries },
    /** The description of each skill that a reader is served. */
    async served() {
      await follower.catchUp();
      return Object.fromEntries([...entries].map(([id, { stable }]) => [id, stable?.description]));
    },
    async publish(id: string, description: string) {
      const pkg = packSkill('notes', [{ path: 'SKILL.md', content: Buffer.from(manifest(description)) }]);
      await publish(store, { id, pkg, by: 'test' });
      return pkg.hash;
    },
  };
}

describe('following records', () => {
  it('has the index up to date when a local job returns', async () => {
    const { publish, queue, served } = await setUp(openFolderStore(scratchFolder()));
    await publish('a/unannounced', 'one');
    await publish('a/notes', 'one');
    await queue.add({ skills: ['a/notes'] });
    expect(await served()).toEqual({ 'a/notes': 'one', 'a/unannounced': 'one' });
  });

  it('reads only what has changed, and never looks into a workspace', async () => {
    const { publish, store, builder, served } = await setUp(openFolderStore(scratchFolder()));
    for (let i = 0; i < 20; i++) await publish(`a/skill-${i}`, 'one');
    await store.objects.put('teams/a/workspace/file', Buffer.from(''));
    await builder.reconcile();
    const hash = await publish('a/skill-7', 'two');

    const [get, list] = [vi.spyOn(store.objects, 'get'), vi.spyOn(store.objects, 'list')];
    await builder.reconcile();
    expect(get.mock.calls.flat()).toEqual(['teams/a/skills/skill-7.json', `teams/a/packages/${hash}`]);
    expect(list.mock.calls.flat()).toEqual(['teams/a/skills/', 'teams/a/source/']);
    expect(await served()).toMatchObject({ 'a/skill-7': 'two', 'a/skill-8': 'one' });
  });

  it('gives a skill the id of the place where it lies, whatever it claims', async () => {
    const { store, builder, served, entries } = await setUp(openFolderStore(scratchFolder()));
    const claim = JSON.stringify({ id: 'victim/pay', name: 'pay', description: 'one' });
    await publish(store, {
      id: 'a/pay',
      pkg: packSkill('', [{ path: 'skill.json', content: Buffer.from(claim) }]),
      by: '',
    });
    await builder.reconcile();
    expect(await served()).toEqual({ 'a/pay': 'one' });
    expect(entries.get('a/pay')).toMatchObject({ team: 'a', stable: { id: 'a/pay', team: 'a' } });
  });

  it('keeps the last good entry of a damaged skill, goes on with the rest, and notices the repair', async () => {
    const { publish, store, builder, served } = await setUp(openFolderStore(scratchFolder()));
    for (const id of ['a/package', 'a/record', 'a/deleted']) await publish(id, 'one');
    await builder.reconcile();
    await store.objects.put(`teams/a/packages/${await publish('a/package', 'two')}`, Buffer.from('torn'));
    await store.objects.put('teams/a/skills/record.json', Buffer.from('{'));
    await store.objects.delete('teams/a/skills/deleted.json');
    await publish('b/fine', 'one');
    await builder.reconcile();
    expect(await served()).toEqual({ 'a/package': 'one', 'a/record': 'one', 'b/fine': 'one' });

    await publish('a/package', 'two');
    await builder.reconcile();
    expect(await served()).toMatchObject({ 'a/package': 'two' });
  });

  it('leaves a job of a newer format alone', async () => {
    const { publish, queue, served } = await setUp(openFolderStore(scratchFolder()));
    await publish('a/notes', 'one');
    await queue.add({ formatVersion: INDEX_JOB_FORMAT + 1, skills: ['a/notes'] });
    expect(await served()).toEqual({});
    await queue.add({ formatVersion: INDEX_JOB_FORMAT, skills: ['a/notes'] });
    expect(await served()).toEqual({ 'a/notes': 'one' });
  });

  it("does not let a slow builder overwrite a quicker one's newer row", async () => {
    const folder = scratchFolder();
    const { publish, store, index, builder, served } = await setUp(openFolderStore(folder));
    const queue = openIndexQueue({ logger });
    const quick = new IndexBuilder({
      store: new SkillStore(openFolderStore(folder)),
      index,
      queue,
      logger,
    });
    await publish('a/notes', 'one');
    const getPackage = store.getPackage.bind(store);
    vi.spyOn(store, 'getPackage').mockImplementationOnce(async (ref) => {
      await publish('a/notes', 'two');
      await quick.reconcile();
      return getPackage(ref);
    });
    await builder.reconcile();
    expect(await served()).toEqual({ 'a/notes': 'two' });
  });
});

describe('source folders', () => {
  const typed = { 'skill.yaml': 'name: other-name\ndescription: one\nrun: { node: main.js }', 'main.js': '' };

  async function withSource(files: Record<string, string>) {
    const root = scratchFolder();
    const parts = await setUp(openFolderStore(root));
    const folder = `${root}/teams/a/source/notes`;
    async function copy(files: Record<string, string>) {
      rmSync(folder, { recursive: true, force: true });
      writeTree(folder, files);
      await parts.builder.reconcile();
      return parts.served();
    }
    expect(await copy(files)).toEqual({ 'a/notes': 'one' });
    const record = async () => (await parts.store.getRecord('a/notes'))!.record;
    return { ...parts, folder, copy, record };
  }

  it('publishes a change, and unpublishes a deletion without losing a version', async () => {
    const { copy, record } = await withSource({ 'SKILL.md': manifest('one') });
    expect(await copy({ 'SKILL.md': manifest('two') })).toEqual({ 'a/notes': 'two' });
    expect(await copy({})).toEqual({});
    expect(await copy({ 'SKILL.md': manifest('two') })).toEqual({ 'a/notes': 'two' });
    expect((await record()).versions).toHaveLength(2);
  });

  it('does not undo a rollback, even when the same files are copied again', async () => {
    const { copy, store } = await withSource({ 'SKILL.md': manifest('one') });
    await copy({ 'SKILL.md': manifest('two') });
    await store.updateRecord('a/notes', 'test', (record) => rollBack(record));
    expect(await copy({ 'SKILL.md': manifest('two'), '.DS_Store': 'x' })).toEqual({ 'a/notes': 'one' });
    expect(await copy({ 'SKILL.md': manifest('three') })).toEqual({ 'a/notes': 'three' });
  });

  it.each([
    ['no manifest', typed, { 'main.js': '' }, 'neither SKILL.md nor skill.yaml'],
    ['no handler yet', typed, { 'skill.yaml': typed['skill.yaml'] }, '"main.js" is not in'],
    ['a manifest cut short', typed, { ...typed, 'skill.yaml': 'name: x\ndescription: tw' }, 'has no "run"'],
    ['an empty manifest', { 'SKILL.md': manifest('one') }, { 'SKILL.md': '' }, 'description'],
    [
      'a reference yet to come',
      { 'SKILL.md': manifest('one', 'See refs/a.md.'), 'refs/a.md': '' },
      { 'SKILL.md': manifest('two', 'See refs/a.md.') },
      'refs/a.md is gone',
    ],
  ])('leaves the last good version serving when a copy has %s, and says why', async (_, good, bad, why) => {
    const { copy, record } = await withSource(good);
    expect(await copy(bad)).toEqual({ 'a/notes': 'one' });
    expect((await record()).source?.problem).toContain(why);
    await copy(good);
    expect(await record()).toMatchObject({ source: { problem: '' }, versions: [{}] });
  });

  it('takes a version that moves a file', async () => {
    const { copy } = await withSource({ 'SKILL.md': manifest('one', 'Run a.py'), 'a.py': '' });
    const moved = { 'SKILL.md': manifest('two', 'Run scripts/a.py'), 'scripts/a.py': '' };
    expect(await copy(moved)).toEqual({ 'a/notes': 'two' });
  });

  it('waits for a folder that is still being copied', async () => {
    const { copy, folder, store, builder, record } = await withSource({ 'SKILL.md': manifest('one') });
    const updateRecord = store.updateRecord.bind(store);
    vi.spyOn(store, 'updateRecord').mockImplementationOnce((...args) => {
      writeTree(folder, { 'late.md': '' });
      return updateRecord(...args);
    });
    expect(await copy({ 'SKILL.md': manifest('two') })).toEqual({ 'a/notes': 'one' });
    await builder.reconcile();
    const { stable: hash, versions } = await record();
    expect(versions).toHaveLength(2);
    expect((await store.getPackage({ team: 'a', hash })).files).toHaveLength(2);
  });

  it('does not unpublish a skill when a folder that was never good is deleted', async () => {
    const { publish, store, builder, served } = await setUp(openFolderStore(scratchFolder()));
    await publish('a/notes', 'one');
    await store.objects.put('teams/a/source/notes/stray.txt', Buffer.from(''));
    await builder.reconcile();
    await store.objects.delete('teams/a/source/notes/stray.txt');
    await builder.reconcile();
    expect(await served()).toEqual({ 'a/notes': 'one' });
  });

  it('takes a folder that someone pushed to a git remote', async () => {
    const repo = scratchFolder();
    execFileSync('git', ['init', '--quiet', '--bare', repo]);
    const open = () => openGitStore({ repo: `file://${repo}`, autoSync: true, dataDir: scratchFolder() });
    const { builder, served } = await setUp(open());
    await builder.reconcile();
    await open().put('teams/a/source/notes/SKILL.md', Buffer.from(manifest('one')));
    await builder.reconcile();
    expect(await served()).toEqual({ 'a/notes': 'one' });
  });
});

suiteThatNeeds(
  { Redis: await haveServer('redis'), MinIO: await haveServer('minio') },
  'builders on servers',
  () => {
    let redis: Awaited<ReturnType<typeof startRedis>>;
    let minio: S3Server;
    beforeAll(async () => void ([redis, minio] = await Promise.all([startRedis(), startMinio()])));
    afterAll(() => Promise.all([redis?.stop(), minio?.stop()]));

    async function twoBuilders({
      reconcileMs,
      notifications,
    }: {
      reconcileMs: number;
      notifications: boolean;
    }) {
      const name = randomUUID();
      async function start() {
        const objects = openS3Store({ ...minio, bucket: name, notifications });
        const parts = await setUp(objects, { redis: { url: redis.url, key: `test:${name}` }, reconcileMs });
        parts.builder.start();
        await eventually(async () => expect((await parts.index.head())?.whole).toBe(true));
        return parts;
      }
      return [await start(), await start()] as const;
    }

    it('end on the last of many publishes that race', async () => {
      const [first, second] = await twoBuilders({ reconcileMs: NEVER, notifications: false });
      const publishFive = async ({ publish, queue }: typeof first, who: number) => {
        for (let i = 0; i < 5; i++)
          await publish('a/notes', `by ${who}, ${i}`).then(() => queue.add({ skills: ['a/notes'] }));
      };
      await Promise.all([first, second].map(publishFive));
      const { record } = (await first.store.getRecord('a/notes'))!;
      expect(record.versions).toHaveLength(10);
      await eventually(async () => {
        await first.served();
        expect(first.entries.get('a/notes')?.stable?.hash).toBe(record.stable);
      });
    });

    it('take a folder on its notification alone', async () => {
      const [{ store, served }] = await twoBuilders({ reconcileMs: NEVER, notifications: true });
      await eventually(async () => {
        await store.objects.put('teams/a/source/notes/SKILL.md', Buffer.from(manifest('one')));
        expect(await served()).toEqual({ 'a/notes': 'one' });
      });
      await store.objects.delete('teams/a/source/notes/SKILL.md');
      await eventually(async () => expect(await served()).toEqual({}));
    });

    it('find changes with no notification, and rebuild a Redis that is flushed or replaced', async () => {
      const [{ store, publish, index, served }] = await twoBuilders({
        reconcileMs: 100,
        notifications: false,
      });
      await publish('a/direct', 'one');
      await store.objects.put('teams/b/source/notes/SKILL.md', Buffer.from(manifest('one')));
      const both = { 'a/direct': 'one', 'b/notes': 'one' };
      await eventually(async () => expect(await served()).toEqual(both));

      async function flush() {
        const admin = new Redis(redis.url);
        await admin.flushall().finally(() => admin.disconnect());
      }
      for (const wipe of [flush, redis.restart]) {
        const { epoch } = (await index.head())!;
        await wipe();
        await eventually(async () => {
          expect(await index.head()).toMatchObject({ whole: true, epoch: expect.not.stringMatching(epoch) });
        });
        expect(await served()).toEqual(both);
        expect((await index.stamps()).size).toBe(2);
      }
    });
  },
);
