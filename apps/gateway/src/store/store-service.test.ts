import { randomBytes, randomUUID } from 'node:crypto';
import { create, toBinary } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { openFolderStore } from '@hermes/object-store';
import {
  CallerSchema,
  SkillPackageSchema,
  StoreService,
  type IndexJob,
  type SkillPackage,
} from '@hermes/proto';
import { createClient, served } from '@hermes/rpc';
import { packSkill, withoutLargeAssets } from '@hermes/skill-format';
import { openIndexQueue, openLocalIndex } from '@hermes/skill-index';
import { SkillStore } from '@hermes/skill-store';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder } from '@hermes/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { StoreServiceOptions } from './options.js';
import { createStoreService } from './store-service.js';

type Tree = Record<string, string | Buffer>;

const as = (team: string, ...roles: string[]) => ({
  caller: create(CallerSchema, { team, user: 'u', roles }),
});
const [owner, reader, outsider, admin] = [
  as('a', 'publisher'),
  as('a'),
  as('b', 'publisher'),
  as('ops', 'admin'),
];

const pack = (files: Tree) =>
  packSkill(
    'notes',
    Object.entries(files).map(([path, content]) => ({ path, content: Buffer.from(content) })),
  );
const notes = (description: string, files: Tree = {}) =>
  pack({ 'SKILL.md': `---\nname: notes\ndescription: ${description}\n---\n`, ...files });
const payload = (pkg: SkillPackage) => ({ content: toBinary(SkillPackageSchema, pkg) });

function setUp(guard?: StoreServiceOptions['guard']) {
  const store = new SkillStore(openFolderStore(scratchFolder()));
  const index = openLocalIndex(scratchFolder());
  onTestFinished(() => index.close());
  const queue = openIndexQueue({ logger: silentLogger });
  const jobs: IndexJob[] = [];
  queue.work(async (job) => void jobs.push(job));
  const service = createStoreService({ store, index, queue, guard, audit: { record: async () => {} } });
  const client = createClient(StoreService, served(StoreService, service).transport);
  type Change = Parameters<typeof client.changeRelease>[0]['change'];
  return {
    ...{ store, index, queue, jobs, client },
    publish: async (pkg: SkillPackage, canaryPercent = 0) =>
      (await client.publishSkills({ packages: [payload(pkg)], canaryPercent }, owner)).results[0]!,
    change: async (change: Change, who = owner) =>
      (await client.changeRelease({ id: 'a/notes', change }, who)).release!,
  };
}
const back = (value = '') => ({ case: 'rollback', value }) as const;

describe('publishing', () => {
  it('numbers versions, says who made them, and changes nothing for the same content', async () => {
    const { publish, client, store, jobs } = setUp();
    expect(await publish(notes('one'))).toMatchObject({ id: 'a/notes', version: 1, changed: true });
    expect(jobs).toMatchObject([{ skills: ['a/notes'] }]);
    const before = await store.getRecord('a/notes');
    expect(await publish(notes('one'))).toMatchObject({ version: 1, changed: false });
    expect(await store.getRecord('a/notes')).toEqual(before);

    await publish(notes('two'));
    expect(await publish(notes('one'))).toMatchObject({ version: 1, changed: true });
    const { versions } = await client.listVersions({ id: 'notes' }, reader);
    expect(versions).toMatchObject([{ number: 1, published: { by: 'a/u' } }, { number: 2 }]);
  });

  it('refuses each bad skill with its reason, and publishes the rest', async () => {
    const { client } = setUp(async ({ description }) => {
      if (description === 'banned') throw new HermesError('forbidden', 'Not here.');
    });
    const packages = [
      { content: Buffer.from('not a package') },
      payload({ ...notes('forged'), hash: notes('one').hash }),
      payload(withoutLargeAssets(notes('one', { big: randomBytes(2_000_000) }))),
      payload(pack({ 'skill.yaml': 'name: x\ndescription: x\nrun: { python: gone.py }' })),
      payload(pack({ 'skill.yaml': `name: ${'x'.repeat(300)}\ndescription: x` })),
      payload(notes('banned')),
      payload(notes('fine')),
    ];
    const { results } = await client.publishSkills({ packages }, owner);
    const reasons = ['SkillPackage', 'its hash', 'content of big', 'gone.py', 'too long', 'Not here', '^$'];
    expect(results.map(({ error }) => error)).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
    expect(results.at(-1)).toMatchObject({ version: 1, changed: true });
  });

  it("keeps any name inside the team's prefix, and names that differ only in case apart", async () => {
    const { publish, client } = setUp();
    const names = ['../../b/skills/pay', 'b/pay', 'Pay', 'pay', '.git', '天气 ~41', 'a/own'];
    for (const id of names)
      await publish(pack({ 'skill.json': JSON.stringify({ id, name: 'x', description: id }) }));
    const { releases } = await client.listReleases({}, admin);
    expect(releases.map(({ id }) => id)).toEqual(names.map((name) => `a/${name.replace(/^a\//, '')}`).sort());
  });

  it('takes a package in pieces, keeps its large asset apart, and leaves no piece behind', async () => {
    const { client, store } = setUp();
    const big = randomBytes(2_000_000);
    const pkg = notes('one', { big });
    const { content } = payload(pkg);
    const [uploadId, gapped] = [randomUUID(), randomUUID()];
    await store.objects.put(`teams/a/uploads/${randomUUID()}/0.1`, Buffer.from('abandoned long ago'));
    await client.uploadPiece({ uploadId, index: 0, content: content.subarray(0, 1000) }, owner);
    await client.uploadPiece({ uploadId, index: 1, content: content.subarray(1000) }, owner);
    await client.uploadPiece({ uploadId: gapped, index: 1, content }, owner);
    const { results } = await client.publishSkills({ packages: [{ uploadId }, { uploadId: gapped }] }, owner);

    expect(results).toMatchObject([{ version: 1 }, { error: 'Piece 0 of the upload is missing.' }]);
    const asset = (await store.getPackage({ team: 'a', hash: pkg.hash })).files[1]!;
    expect(asset.content).toBeUndefined();
    expect(big.equals(await store.getAsset('a', asset.hash))).toBe(true);
    for await (const piece of store.objects.list('teams/a/uploads/')) expect.fail(piece.key);
  });

  it('succeeds with a notice when no builder can be told', async () => {
    const { client, queue } = setUp();
    await queue.close();
    const response = await client.publishSkills({ packages: [payload(notes('one'))] }, owner);
    expect(response).toMatchObject({
      results: [{ changed: true }],
      notices: [expect.stringContaining('reconcile')],
    });
  });
});

describe('releases', () => {
  it('rolls back through what served, skipping what was rolled back from', async () => {
    const { publish, change } = setUp();
    for (const description of ['one', 'two', 'bad']) await publish(notes(description));
    expect((await change(back())).stable).toBe(2);
    await publish(notes('four'));
    expect((await change(back())).stable).toBe(2);
    expect((await change(back())).stable).toBe(1);
    await expect(change(back())).rejects.toMatchObject({ code: 'conflict' });
    expect((await change(back('v4'))).stable).toBe(4);
    expect((await change(back(notes('two').hash.slice(0, 12)))).stable).toBe(2);
    await expect(change(back('9'))).rejects.toThrow('from 1 to 4');
  });

  it('undoes an unpublish, but never moves to a version that the store has lost', async () => {
    const { publish, change, store } = setUp();
    const { hash } = await publish(notes('one'));
    await publish(notes('two'));
    expect((await change({ case: 'unpublish', value: true })).stable).toBe(0);
    expect((await change(back())).stable).toBe(2);
    await store.objects.delete(`teams/a/packages/${hash}`);
    await expect(change(back())).rejects.toThrow('does not hold');
  });

  it("runs a canary, shows each version's errors, and promotes or drops it", async () => {
    const { publish, change, client, index } = setUp();
    expect((await publish(notes('one'), 10)).error).toContain('needs a stable version');
    await publish(notes('one'));
    const { hash } = await publish(notes('two'), 10);
    const canary = (percent: number, version = '') => change({ case: 'canary', value: { percent, version } });
    expect(await canary(50)).toMatchObject({ stable: 1, canary: 2, canaryPercent: 50 });
    await expect(canary(101)).rejects.toMatchObject({ code: 'invalid_request' });
    for (const ok of [true, false]) index.callCounts.record({ id: 'a/notes', hash }, ok);
    const { versions } = await client.listVersions({ id: 'notes' }, owner);
    expect(versions).toMatchObject([{ calls: 0 }, { calls: 2, errors: 1 }]);

    expect(await change(back())).toMatchObject({ stable: 1, canary: 0 });
    await expect(change({ case: 'promote', value: true })).rejects.toMatchObject({ code: 'conflict' });
    await canary(5, '2');
    expect(await change({ case: 'promote', value: true })).toMatchObject({
      stable: 2,
      canary: 0,
      canaryPercent: 0,
    });
  });

  it('diffs text by line, and only names a binary file', async () => {
    const { publish, client } = setUp();
    await publish(notes('one', { same: 'x', gone: 'old\n', image: Buffer.from([0, 1]) }));
    await expect(client.diffVersions({ id: 'notes' }, owner)).rejects.toThrow('no other version');
    await publish(notes('two', { same: 'x', image: Buffer.from([0, 2, 3]) }));
    const { patch } = await client.diffVersions({ id: 'notes' }, owner);
    expect(patch).toContain('--- v1/SKILL.md\n+++ v2/SKILL.md\n');
    expect(patch).toContain('-description: one\n+description: two\n');
    expect(patch).toMatch(/v1\/gone\n\+\+\+ \/dev\/null\n@@.*\n-old\n/);
    expect(patch).toContain('Files v1/image and v2/image differ (2 and 3 bytes)');
    expect(patch).not.toContain('same');
  });
});

describe('rights', () => {
  it('lets only a publisher write, only to their own team, and only an admin move the whole store', async () => {
    const { client, change, publish } = setUp();
    await publish(notes('one'));
    const request = { team: 'a', packages: [payload(notes('two'))] };
    for (const attempt of [
      () => client.publishSkills(request, reader),
      () => client.publishSkills(request, outsider),
      () => change({ case: 'unpublish', value: true }, reader),
      () => client.uploadPiece({ uploadId: randomUUID() }, reader),
      () => client.listReleases({ team: 'a' }, outsider),
      () => client.importObjects({}, owner),
      () => client.exportStore({}, owner)[Symbol.asyncIterator]().next(),
    ]) {
      await expect(attempt()).rejects.toMatchObject({ code: 'forbidden' });
    }
    expect((await client.publishSkills(request, admin)).results).toMatchObject([
      { id: 'a/notes', version: 2 },
    ]);
    expect((await change(back(), admin)).stable).toBe(1);
  });

  it("treats another team's private skill as absent, and its shared one as not theirs to manage", async () => {
    const { client, change, publish } = setUp();
    const attempts = () =>
      Promise.all(
        [
          client.listVersions({ id: 'a/notes' }, outsider),
          client.diffVersions({ id: 'a/notes' }, outsider),
          change({ case: 'share', value: 'b' }, outsider),
        ].map((attempt) => attempt.catch(({ code, message }) => ({ code, message }))),
      );
    const absent = await attempts();
    expect(absent).toMatchObject(Array(3).fill({ code: 'not_found' }));
    await publish(notes('one'));
    expect(await attempts()).toEqual(absent);
    expect((await client.listReleases({}, outsider)).releases).toEqual([]);

    expect((await change({ case: 'share', value: 'all' })).sharedWith).toEqual(['all']);
    expect(await attempts()).toMatchObject(Array(3).fill({ code: 'forbidden' }));
    await expect(change({ case: 'unshare', value: 'b' })).rejects.toThrow('shared with all');
    await change({ case: 'unshare', value: 'all' });
    expect(await attempts()).toEqual(absent);
  });
});
