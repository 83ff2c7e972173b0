import { randomUUID } from 'node:crypto';
import { openPostgresDatabases, openSqliteDatabases } from '@hermes/database';
import { haveServer, startPostgres } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  claimJob,
  DAY_MS,
  eraseOwner,
  expireFacts,
  FactStore,
  openMemoryTables,
  rank,
  readStatements,
  Recall,
  textOf,
} from './index.js';

const LIFETIMES = { event: 30, lesson: 90, unused: 365, forgotten: 30 };

/** Knows one meaning, drinks, and counts the texts that it is given. */
function drinksEmbedder() {
  const texts = [];
  const embed = async (given) => {
    texts.push(...given);
    return given.map((text) => Float32Array.from(/tea|drink/.test(text) ? [0.6, 0.8] : [0.8, -0.6]));
  };
  return { model: 'drinks', texts, embed };
}

afterEach(() => void vi.useRealTimers());
const daysLater = (days) => vi.setSystemTime(Date.now() + days * DAY_MS);

/** `backend` gives a function that opens the same database each time, as another process would. */
function contract(backend) {
  function setUp({ open = backend(), owner = { team: 'a', user: randomUUID() }, embedder } = {}) {
    const databases = open();
    const db = openMemoryTables(databases);
    const store = new FactStore(db);
    const recall = new Recall({ store, lifetimes: LIFETIMES, embedder: () => embedder, onFailure() {} });
    onTestFinished(() => recall.close().then(() => databases.close()));
    return {
      ...{ db, store, recall, owner },
      another: (changes) => setUp({ open, owner, embedder, ...changes }),
      add: (said, more) =>
        store.add(
          owner,
          readStatements(said).map((one) => ({
            ...one,
            source: 'said',
            sessionId: 's',
            at: Date.now(),
            ...more,
          })),
        ),
      ask: async (request) =>
        rank(await recall.weigh(owner, request), 5, 0.65).map(({ fact }) => textOf(fact)),
    };
  }

  test('keywords recall what bears on a request and nothing else, in English and Chinese', async () => {
    const { add, ask } = setUp();
    for (const said of [
      'my favourite colour is teal',
      'I live in Porto',
      'I take the early train',
      '我对花生过敏',
      '我的工号是A1024',
    ])
      await add(said);
    expect(await ask("What's my favorite color?")).toEqual(['favourite colour: teal']);
    expect(await ask('Which train do I take?')).toEqual(['I take the early train']);
    expect(await ask('我住在哪里？')).toEqual(['home city: Porto']);
    expect(await ask('请帮我填写这张报销单，并在最后写上我的工号')).toEqual(['工号: A1024']);
    expect(await ask('推荐一家餐厅')).toEqual(['我对花生过敏']);
    expect([await ask('Convert 3 miles to km'), await ask('写一首关于春天的诗')]).toEqual([[], []]);
  });

  test('a newer fact replaces the older for every process, and restoring swaps them back', async () => {
    const { add, store, owner, another } = setUp();
    const { ask } = another();
    const [old] = await add('I live in Porto');
    expect(await ask('where do I live?')).toEqual(['home city: Porto']);
    await add('我搬到了杭州');
    expect(await ask('where do I live?')).toEqual(['居住地: 杭州']);
    expect(await store.list(owner, { forgotten: true })).toMatchObject([{ id: old.id, reason: 'replaced' }]);
    await store.restore(owner, old.id);
    expect(await ask('where do I live?')).toEqual(['home city: Porto']);
    await store.forget(owner, old.id);
    expect(await ask('where do I live?')).toEqual([]);
  });

  test('writers at once leave one fact on a topic', async () => {
    const first = setUp();
    await Promise.all(
      [first, first.another(), first.another()].map(({ add }, n) => add(`my desk is number ${n}`)),
    );
    expect(await first.store.list(first.owner)).toHaveLength(1);
  });

  test('a late extraction neither replaces what was said since, nor brings back what was forgotten', async () => {
    const { add, store, owner } = setUp();
    const earlier = { source: 'extracted', at: Date.now() - 1000 };
    await add('I live in Porto');
    await store.forget(owner, (await add('my desk is 4B', earlier))[0].id);
    expect([await add('I live in Oslo', earlier), await add('my desk is 4B', earlier)]).toEqual([[], []]);
  });

  test("one user's memory never reaches another, not by id and not in another team", async () => {
    const { add, store, owner, recall } = setUp();
    const [{ id }] = await add('I live in Porto');
    await recall.facts(owner);
    for (const other of [
      { ...owner, user: 'else' },
      { ...owner, team: 'b' },
    ]) {
      expect([await store.list(other), await recall.weigh(other, 'Porto')]).toEqual([[], []]);
      await expect(store.forget(other, id)).rejects.toMatchObject({ code: 'not_found' });
      await expect(store.restore(other, id)).rejects.toMatchObject({ code: 'not_found' });
    }
    expect(await store.list(owner)).toHaveLength(1);
  });

  test('pages cover every fact once', async () => {
    const { add, store, owner } = setUp();
    for (const n of [1, 2, 3]) await add(`note ${n}`, { at: 7 });
    const first = await store.list(owner, { limit: 2 });
    expect([...first, ...(await store.list(owner, { after: first[1].id }))]).toEqual(await store.list(owner));
  });

  test('of two equal matches the fresher comes first', async () => {
    const { add, ask } = setUp();
    await add('parked on level three', { at: Date.now() - 20 * DAY_MS });
    await add('parked on level seven');
    expect((await ask('parked on what level?'))[0]).toBe('parked on level seven');
  });

  test('facts expire by kind and by disuse, and can be restored until they are deleted', async () => {
    const { add, ask, db, store, owner, recall } = setUp();
    const [flight] = await add('my flight is tomorrow');
    const [city] = await add('I live in Porto');
    await add('my desk is 4B');
    daysLater(31);
    expect(await ask('my flight')).toEqual([]);
    await expireFacts(db, LIFETIMES);
    await store.restore(owner, flight.id);
    expect(await ask('my flight')).toEqual(['flight: tomorrow']);
    recall.noteUse(owner, [city]);
    await recall.close();
    daysLater(340);
    await expireFacts(db, LIFETIMES);
    expect((await store.list(owner)).map(textOf)).toEqual(['home city: Porto']);
    expect(await store.list(owner, { forgotten: true })).toMatchObject([
      { reason: 'expired' },
      { reason: 'expired' },
    ]);
    daysLater(31);
    await expireFacts(db, { ...LIFETIMES, unused: 0 });
    expect(await store.list(owner, { forgotten: true })).toEqual([]);
  });

  test('vectors find what shares no word, are made once, and are not made for a user with no facts', async () => {
    const embedder = drinksEmbedder();
    const { add, ask, another } = setUp({ embedder });
    expect([await ask('what should I drink?'), embedder.texts]).toEqual([[], []]);
    await add('I love green tea');
    await add('my desk is 4B');
    expect(await ask('what should I drink?')).toEqual(['I love green tea']);
    expect(await another().ask('a drink, please')).toEqual(['I love green tea']);
    expect(embedder.texts.filter((text) => text.includes('tea'))).toHaveLength(1);
  });

  test('keywords serve when the embedder fails', async () => {
    const { add, ask } = setUp({
      embedder: { model: 'away', embed: () => Promise.reject(new Error('away')) },
    });
    await add('my desk is 4B');
    expect(await ask('where is my desk?')).toEqual(['desk: 4B']);
  });

  test("erasure empties another process's copy, even if the user comes back", async () => {
    const { add, db, owner, another } = setUp();
    const { ask } = another();
    await add('my desk is 4B');
    await ask('my desk');
    expect(await eraseOwner(db, owner)).toBe(1);
    await add('my locker is 9');
    expect(await ask('my desk and my locker')).toEqual(['locker: 9']);
  });

  test('a job is claimed once in each period', async () => {
    const first = setUp();
    const claims = async () =>
      (
        await Promise.all([first, first.another()].map(({ db }) => claimJob(db, first.owner.user, DAY_MS)))
      ).filter(Boolean).length;
    expect([await claims(), await claims()]).toEqual([1, 0]);
    daysLater(1);
    expect(await claims()).toBe(1);
  });
}

test('among thousands of facts, the one that shares only a meaning is still found', async () => {
  const databases = openSqliteDatabases(scratchFolder());
  const store = new FactStore(openMemoryTables(databases));
  const embedder = drinksEmbedder();
  const recall = new Recall({ store, lifetimes: LIFETIMES, embedder: () => embedder, onFailure() {} });
  onTestFinished(() => recall.close().then(() => databases.close()));
  const owner = { team: 'a', user: 'b' };
  const said = Array.from({ length: 1200 }, (_, n) => (n === 700 ? 'green tea' : `note ${n}`));
  await store.add(
    owner,
    said.flatMap(readStatements).map((one) => ({ ...one, source: 'added', sessionId: '', at: 1 })),
  );
  await recall.embedAll(owner);
  expect(rank(await recall.weigh(owner, 'a drink?'), 5, 0.65).map(({ fact }) => fact.value)).toEqual([
    'green tea',
  ]);
});

describe('SQLite', () =>
  contract(() => {
    const folder = scratchFolder();
    return () => openSqliteDatabases(folder);
  }));

suiteThatNeeds({ PostgreSQL: await haveServer('postgres') }, 'PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server?.stop());
  contract(() => () => openPostgresDatabases(server.url));
});
