import { haveServer, startPostgres } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openPostgresDatabases, openSqliteDatabases } from './index.js';

const tableOf = (name) => `CREATE TABLE ${name} (id SERIAL PRIMARY KEY, "user" TEXT, n BIGINT, bytes BLOB)`;

/** `place` returns a way to open one database many times, as several processes would. */
function contract(place) {
  function opener() {
    const open = place();
    return (name, migrations = [tableOf(name)]) => {
      const databases = open();
      onTestFinished(() => databases.close());
      return databases.open(name, migrations);
    };
  }

  test('values come back as they went in', async () => {
    const db = opener()('kinds');
    const row = { user: "o'x? 中", n: 2 ** 45, bytes: new Uint8Array([0, 255]) };
    expect(await db.run('INSERT INTO kinds ("user", n, bytes) VALUES (?, ?, ?)', ...Object.values(row))).toBe(
      1,
    );
    const found = await db.get(`SELECT * FROM kinds WHERE "user" <> '?' AND n = ?`, row.n);
    expect({ ...found, bytes: [...found.bytes] }).toEqual({ ...row, id: 1, bytes: [0, 255] });
    expect(await db.get('SELECT * FROM kinds WHERE n = ?', 1)).toBeUndefined();
  });

  test('a transaction that throws leaves nothing', async () => {
    const db = opener()('undone');
    const failing = db.transaction(async (sql) => {
      await sql.run('INSERT INTO undone (n) VALUES (1)');
      throw new Error('no');
    });
    await expect(failing).rejects.toThrow('no');
    expect(await db.all('SELECT * FROM undone')).toEqual([]);
  });

  test('transactions under one lock take turns, across connections', async () => {
    const open = opener();
    const dbs = [open('counted'), open('counted')];
    const next = async (sql) => {
      const { n } = await sql.get('SELECT count(*) AS n FROM counted');
      await sql.run('INSERT INTO counted (n) VALUES (?)', n);
    };
    await Promise.all([0, 1, 2, 3, 4, 5].map((i) => dbs[i % 2].transaction(next, { lock: 'x' })));
    expect((await dbs[0].all('SELECT n FROM counted ORDER BY n')).map(({ n }) => n)).toEqual([
      0, 1, 2, 3, 4, 5,
    ]);
  });

  test('a later release migrates the tables, and an earlier one then refuses them', async () => {
    const open = opener();
    await open('grown').run('INSERT INTO grown (n) VALUES (7)');
    const later = open('grown', [tableOf('grown'), "ALTER TABLE grown ADD COLUMN note TEXT DEFAULT 'new'"]);
    expect(await later.all('SELECT n, note FROM grown')).toEqual([{ n: 7, note: 'new' }]);
    await expect(open('grown').all('SELECT 1')).rejects.toThrow('newer release');
  });
}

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

  test('an outage is `unavailable`, and ends by itself', async () => {
    const databases = openPostgresDatabases(server.url);
    onTestFinished(() => databases.close());
    const db = databases.open('away', [tableOf('away')]);
    await db.run('INSERT INTO away (n) VALUES (1)');
    await server.kill();
    await expect(db.all('SELECT n FROM away')).rejects.toMatchObject({ code: 'unavailable' });
    await server.restart();
    expect(await db.all('SELECT n FROM away')).toEqual([{ n: 1 }]);
  });
});
