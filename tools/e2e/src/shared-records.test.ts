import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openPostgresDatabases, openSqliteDatabases } from '@hermes/database';
import { openKeys } from '@hermes/keys';
import { LessonStore } from '@hermes/router';
import { haveServer, startPostgres } from '@hermes/services';
import { openSkillUsage } from '@hermes/skill-usage';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';

const ada = { team: 'maths', user: 'ada', roles: ['publisher'] };
const lesson = (team, query, user = 'ana') => ({ team, user, query, expected: ['a'], rejected: ['b'] });

function closing(databases) {
  onTestFinished(() => databases.close());
  return databases;
}

async function replay(store, from = 0) {
  const page = await store.after(from);
  return page.lessons.length === 0 ? [] : [...page.lessons, ...(await replay(store, page.cursor))];
}

/** `two` gives the databases of two replicas. */
function contract(two) {
  test('a key names its holder on every replica until it is revoked', async () => {
    const [here, there] = two().map(openKeys);
    expect(await there.anyEverMade()).toBe(false);
    const { key, secret } = await here.create(ada, ada);
    expect(await there.holderOf(secret)).toMatchObject({ ...ada, keyId: key.id });
    expect(await there.holderOf(`${secret}x`)).toBeUndefined();
    expect([await here.revoke(key.id), await here.revoke('none')]).toEqual([true, false]);
    expect([await there.holderOf(secret), await there.anyEverMade()]).toEqual([undefined, true]);
  });

  test('uses on two replicas add up, and stay within their team', async () => {
    const [here, there] = two().map((databases) => openSkillUsage(databases, silentLogger));
    here.record(ada, { id: 'once', after: undefined });
    for (const usage of [here, there]) usage.record(ada, { id: 'twice', after: 'once' });
    await Promise.all([here.close(), there.close()]);
    expect(await here.hottest('maths', 5)).toMatchObject([{ id: 'twice' }, { id: 'once' }]);
    expect((await here.usuallyAfter('maths', 'once', 5))[0].share).toBeCloseTo(2 / 3);
    expect(await here.hottest('other', 5)).toEqual([]);
  });

  test('a follower misses no lesson of replicas that write at once', async () => {
    const stores = two().map((databases) => new LessonStore(databases));
    let done = false;
    const writing = Promise.all(
      stores.map(async (store, replica) => {
        for (let n = 0; n < 20; n++) await store.add(lesson('red', `${replica} ${n}`));
      }),
    ).finally(() => (done = true));
    const seen = [];
    for (let cursor = 0, last = false; !last;) {
      last = done;
      const page = await stores[0].after(cursor);
      seen.push(...page.lessons);
      cursor = page.cursor;
    }
    await writing;
    expect(seen).toHaveLength(40);
  });

  test("a repeated lesson is kept once, and a user's can be erased", async () => {
    const store = new LessonStore(two()[0]);
    for (const user of ['ana', 'ana', 'bo']) await store.add(lesson('blue', 'same', user));
    const blue = async () => (await replay(store)).filter(({ team }) => team === 'blue');
    expect(await blue()).toHaveLength(2);
    await store.erase({ team: 'blue', user: 'ana' });
    expect(await blue()).toMatchObject([{ user: '', query: '' }, lesson('blue', 'same', 'bo')]);
  });

  test('written examples are kept by content hash', async () => {
    const store = new LessonStore(two()[0]);
    await store.putExamples('h1', ['put on some jazz']);
    expect(await store.examples(['h1', 'h2'])).toEqual(new Map([['h1', ['put on some jazz']]]));
  });
}

describe('in SQLite', () => {
  contract((folder = scratchFolder()) => [1, 2].map(() => closing(openSqliteDatabases(folder))));

  test("a key's secret is nowhere on disk", async () => {
    const folder = scratchFolder();
    const { key, secret } = await openKeys(closing(openSqliteDatabases(folder))).create(ada, ada);
    const stored = readdirSync(folder)
      .map((file) => readFileSync(join(folder, file), 'latin1'))
      .join();
    expect([stored.includes(key.id), stored.includes(secret.slice(-24))]).toEqual([true, false]);
  });

  test("a team keeps its newest 5,000 lessons, and pushes out no other's", async () => {
    const store = new LessonStore(closing(openSqliteDatabases(scratchFolder())));
    await store.add(lesson('blue', 'kept'));
    await Promise.all(Array.from({ length: 5001 }, (_, n) => store.add(lesson('red', `${n}`))));
    expect((await store.after(0)).lessons.slice(0, 2)).toEqual([lesson('blue', 'kept'), lesson('red', '1')]);
  });
});

suiteThatNeeds({ PostgreSQL: await haveServer('postgres') }, 'in PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());
  contract(() => [1, 2].map(() => closing(openPostgresDatabases(server.url))));

  test('usage is empty, and fails nothing, while the server is away', async () => {
    await server.kill();
    const usage = openSkillUsage(closing(openPostgresDatabases(server.url)), silentLogger);
    usage.record(ada, { id: 'once', after: undefined });
    expect(await usage.usualFor(ada, 5)).toEqual([]);
    await usage.close();
  });
});
