import { randomUUID } from 'node:crypto';
import { create, toBinary } from '@bufbuild/protobuf';
import { CallerSchema, IndexEntrySchema } from '@hermes/proto';
import { haveServer, startRedis } from '@hermes/services';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  canUse,
  IndexFollower,
  openLocalIndex,
  openRedisIndex,
  versionFor,
  type SkillIndex,
} from './index.js';

const eventually = (check: () => unknown) => vi.waitFor(check, 30_000);

/** Sets each skill's description, or with null, stops it serving. */
async function write(index: SkillIndex, skills: Record<string, string | null>) {
  const { epoch } = await index.begin();
  const stamps = await index.stamps();
  const writes = Object.entries(skills).map(([id, description]) => ({
    id,
    expected: stamps.get(id) ?? '',
    stamp: `of ${description}`,
    entry: toBinary(
      IndexEntrySchema,
      create(IndexEntrySchema, description ? { id, stable: { description } } : {}),
    ),
  }));
  expect(await index.write(epoch, writes)).toEqual([]);
  return epoch;
}
const build = async (index: SkillIndex, skills: Record<string, string>) =>
  index.markWhole(await write(index, skills));

function follow(index: SkillIndex, pollMs?: number) {
  const seen: Record<string, string> = {};
  const onChange = vi.fn(({ put, removed }) => {
    for (const { id, stable } of put) seen[id] = stable.description;
    for (const id of removed) delete seen[id];
  });
  const follower = new IndexFollower({ index, onChange, logger: silentLogger, pollMs });
  onTestFinished(() => follower.close());
  return { follower, seen, onChange };
}

function contract(newIndex: () => () => SkillIndex | Promise<SkillIndex>) {
  async function clients() {
    const open = newIndex();
    const [writer, reader] = [await open(), await open()];
    onTestFinished(async () => void (await Promise.all([writer.close(), reader.close()])));
    return { writer, reader, open };
  }

  it('shows a reader nothing of a first build, and then all of it, each row once', async () => {
    const { writer, reader } = await clients();
    const { follower, seen, onChange } = follow(reader);
    const skills = Object.fromEntries(Array.from({ length: 1200 }, (_, i) => [`t/${i}`, 'one']));
    const epoch = await write(writer, skills);
    await follower.catchUp();
    expect([seen, follower.loaded]).toEqual([{}, false]);

    await writer.markWhole(epoch);
    await follower.catchUp();
    expect([seen, follower.loaded]).toEqual([skills, true]);
    expect(onChange.mock.calls.flatMap(([{ put }]) => put)).toHaveLength(1200);
  });

  it('hands a reader only what has changed, and reads no row when nothing has', async () => {
    const { writer, reader } = await clients();
    const { follower, onChange } = follow(reader);
    await build(writer, { 't/a': 'one', 't/b': 'one', 't/c': 'one' });
    await follower.catchUp();
    await write(writer, { 't/a': 'two', 't/b': null });
    await follower.catchUp();
    expect(onChange.mock.lastCall).toMatchObject([{ put: [{ id: 't/a' }], removed: ['t/b'] }]);

    const rowsAfter = vi.spyOn(reader, 'rowsAfter');
    await follower.catchUp();
    expect(rowsAfter).not.toHaveBeenCalled();
  });

  it('tells a reader again of a change that it failed to take', async () => {
    const { writer, reader } = await clients();
    const { follower, seen, onChange } = follow(reader);
    await build(writer, { 't/a': 'one' });
    onChange.mockImplementationOnce(() => {
      throw new Error('busy');
    });
    await follower.catchUp();
    await follower.catchUp();
    expect(seen).toEqual({ 't/a': 'one' });
  });

  it('refuses a write over a row that has changed, and can change a stamp alone', async () => {
    const { writer, reader } = await clients();
    await build(writer, { 't/a': 'one', 't/b': 'one' });
    const { epoch } = await writer.begin();
    const lost = await writer.write(epoch, [
      { id: 't/a', expected: 'older', stamp: 'late', entry: new Uint8Array() },
      { id: 't/b', expected: 'of one', stamp: 'new' },
    ]);
    expect(lost).toEqual(['t/a']);
    expect([...(await reader.stamps(['t/b', 't/none']))]).toEqual([['t/b', 'new']]);
    const { follower, seen } = follow(reader);
    await follower.catchUp();
    expect(seen).toEqual({ 't/a': 'one', 't/b': 'one' });
  });

  it('adds up the calls of several processes, by version', async () => {
    const { reader, open } = await clients();
    const other = await open();
    other.callCounts.record({ id: 't/a', hash: 'h1' }, false);
    other.callCounts.record({ id: 't/a', hash: 'h2' }, true);
    other.callCounts.record({ id: 't/b', hash: 'h1' }, true);
    await other.close();
    reader.callCounts.record({ id: 't/a', hash: 'h1' }, true);
    expect(Object.fromEntries(await reader.callCounts.read('t/a'))).toEqual({
      h1: { calls: 2, errors: 1 },
      h2: { calls: 1, errors: 0 },
    });
  });
}

describe('the index in SQLite', () =>
  contract(() => {
    const folder = scratchFolder();
    return () => openLocalIndex(folder);
  }));

suiteThatNeeds({ Redis: await haveServer('redis') }, 'the index in Redis', () => {
  let redis: Awaited<ReturnType<typeof startRedis>>;
  beforeAll(async () => void (redis = await startRedis()));
  afterAll(() => redis?.stop());
  contract(
    (key = randomUUID()) =>
      () =>
        openRedisIndex({ url: redis.url, key }),
  );

  async function open(key = randomUUID()) {
    const index = await openRedisIndex({ url: redis.url, key });
    onTestFinished(() => index.close());
    return index;
  }
  async function command(name: string, ...args: string[]) {
    const admin = new Redis(redis.url);
    return admin.call(name, args).finally(() => admin.disconnect());
  }

  it('wakes a reader by pub/sub, long before its poll', async () => {
    const index = await open();
    const { follower, seen } = follow(index, 3_600_000);
    follower.start();
    await build(index, { 't/a': 'one' });
    await eventually(() => expect(seen).toEqual({ 't/a': 'one' }));
    await write(index, { 't/a': 'two' });
    await eventually(() => expect(seen).toEqual({ 't/a': 'two' }));
  });

  it('lets a reader that gets no pub/sub message catch up by polling', async () => {
    const key = randomUUID();
    await command('ACL', 'SETUSER', 'deaf', 'on', '>secret', '~*', '+@all', '-subscribe');
    const deaf = await openRedisIndex({ url: redis.url.replace('//', '//deaf:secret@'), key });
    onTestFinished(() => deaf.close());
    const index = await open(key);
    const { follower, seen } = follow(deaf, 20);
    await build(index, { 't/a': 'one' });
    follower.start();
    await eventually(() => expect(seen).toEqual({ 't/a': 'one' }));
    await write(index, { 't/a': 'two' });
    await eventually(() => expect(seen).toEqual({ 't/a': 'two' }));
    expect(await command('PUBSUB', 'NUMSUB', `${key}:changed`)).toEqual([`${key}:changed`, 0]);
  });

  it.each(['', ':stamps', ':log', ':head'])('counts the loss of the key "…%s" as a wipe', async (suffix) => {
    const key = randomUUID();
    const index = await open(key);
    await build(index, { 't/a': 'one' });
    const { epoch } = await index.begin();
    await command('DEL', key + suffix);
    expect(await index.head()).toBeUndefined();
    await expect(index.write(epoch, [])).rejects.toThrow('wiped');
    await expect(index.markWhole(epoch)).rejects.toThrow('wiped');
    expect(await index.begin()).toMatchObject({ whole: false });
    expect((await index.stamps()).size).toBe(0);
  });

  it('leaves a reader what it has through an outage and a rebuild, then gives it the difference', async () => {
    const index = await open();
    const { follower, seen, onChange } = follow(index);
    const before = { 't/same': 'one', 't/changed': 'one', 't/gone': 'one' };
    await build(index, before);
    await follower.catchUp();

    await redis.kill();
    await expect(index.head()).rejects.toMatchObject({ code: 'unavailable' });
    await expect((await open()).head()).rejects.toThrow('ECONNREFUSED');
    await follower.catchUp();
    await redis.restart();
    await eventually(() => index.head());
    await write(index, { 't/changed': 'two' });
    await follower.catchUp();
    expect(seen).toEqual(before);

    await build(index, { 't/same': 'one' });
    await follower.catchUp();
    expect(onChange.mock.lastCall).toMatchObject([{ put: [{ id: 't/changed' }], removed: ['t/gone'] }]);
  });
});

describe('who gets what', () => {
  const caller = (team: string, user = 'u', roles: string[] = []) =>
    create(CallerSchema, { team, user, roles });

  it('keeps a skill to its team and those it is shared with', () => {
    const users = (sharedWith: string[]) =>
      ['a', 'b', 'c'].filter((team) => canUse({ team: 'a', sharedWith }, caller(team, 'u', ['admin'])));
    expect([users([]), users(['b']), users(['*'])]).toEqual([['a'], ['a', 'b'], ['a', 'b', 'c']]);
  });

  it('gives a canary to about its share of users, and takes it from none of them as the share grows', () => {
    const onCanary = (canaryPercent: number) => {
      const entry = create(IndexEntrySchema, {
        id: 'a/s',
        stable: { hash: '1' },
        canary: { hash: '2' },
        canaryPercent,
      });
      return Array.from({ length: 2000 }, (_, i) => `u${i}`).filter(
        (user) => versionFor(entry, caller('a', user)).hash === '2',
      );
    };
    expect(Math.abs(onCanary(10).length - 200)).toBeLessThan(40);
    expect(onCanary(50)).toEqual(expect.arrayContaining(onCanary(10)));
    expect([onCanary(0).length, onCanary(100).length]).toEqual([0, 2000]);
  });
});
