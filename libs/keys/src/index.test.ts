import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '@hermes/testing';
import { expect, test } from 'vitest';
import { openSqliteKeys } from './index.js';

const ada = { team: 'maths', user: 'ada', roles: ['publisher'] };

test('a secret names its holder until it is revoked, and is nowhere on disk', async () => {
  const folder = scratchFolder();
  const keys = openSqliteKeys(folder);
  const { key, secret } = await keys.create(ada, ada);
  const stored = readdirSync(folder)
    .map((file) => readFileSync(join(folder, file), 'latin1'))
    .join();
  expect([stored.includes(key.id), stored.includes(secret.slice(-24))]).toEqual([true, false]);
  expect(await keys.holderOf(secret)).toMatchObject(ada);
  expect(await keys.holderOf(`${secret}x`)).toBeUndefined();
  await keys.revoke(key.id);
  expect([await keys.holderOf(secret), await keys.anyEverMade()]).toEqual([undefined, true]);
  await keys.close();
});
