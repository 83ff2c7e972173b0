import { randomBytes } from 'node:crypto';
import { openFolderStore, openGitStore } from '@hermes/object-store';
import { hashOf, packSkill } from '@hermes/skill-format';
import { scratchFolder } from '@hermes/testing';
import { expect, it } from 'vitest';
import type { BackupObject } from './backup.js';
import {
  exportStore,
  importObjects,
  listSourceFolder,
  publish,
  rollBack,
  SkillStore,
  takeSourceFolder,
} from './index.js';

const ID = 'a/notes';
const SOURCE = 'teams/a/source/notes/SKILL.md';
const manifest = (text: string) => Buffer.from(`---\nname: notes\ndescription: ${text}\n---\n`);
const newStore = () => new SkillStore(openFolderStore(scratchFolder()));
const recordOf = async (store: SkillStore) => (await store.getRecord(ID))!.record;

async function release(store: SkillStore, text: string, asset?: Buffer) {
  const files = [
    { path: 'SKILL.md', content: manifest(text) },
    ...(asset ? [{ path: 'big', content: asset }] : []),
  ];
  const pkg = packSkill('notes', files);
  await publish(store, { id: ID, pkg, by: 'author' });
  return pkg.hash;
}

async function exported(store: SkillStore) {
  const found = { objects: [] as BackupObject[], problems: [] as string[] };
  for await (const item of exportStore(store)) {
    if ('problem' in item) found.problems.push(item.problem);
    else found.objects.push(item);
  }
  return found;
}

it('moves every version and asset to another backend, and leaves workspaces behind', async () => {
  const from = newStore();
  const asset = randomBytes(2_000_000);
  const hashes = [await release(from, 'one', asset), await release(from, 'two', asset)];
  await from.updateRecord(ID, 'author', (record) => void record.sharedWith.push('b'));
  await from.objects.put('teams/a/workspace/file', Buffer.from(''));
  const { objects } = await exported(from);
  expect(objects.map(({ key }) => key.split('/')[2])).toEqual(['assets', 'packages', 'packages', 'skills']);

  const to = new SkillStore(openGitStore({ repo: scratchFolder(), autoSync: true, dataDir: '' }));
  expect(await importObjects(to, objects, 'admin')).toEqual({ changed: [ID], unchanged: [], problems: [] });
  expect(await recordOf(to)).toEqual({
    ...(await recordOf(from)),
    changed: expect.objectContaining({ by: 'admin' }),
  });
  for (const hash of hashes) await to.getPackage({ team: 'a', hash });
  expect(asset.equals(await to.getAsset('a', hashOf(asset)))).toBe(true);
  expect(await importObjects(to, objects, 'admin')).toEqual({ changed: [], unchanged: [ID], problems: [] });
});

it('adds to a skill that is there already, and changes neither what serves nor its source folder', async () => {
  const [from, to] = [newStore(), newStore()];
  const old = await release(from, 'old');
  await from.objects.put(SOURCE, manifest('old'));
  const live = await release(to, 'live');
  await importObjects(to, (await exported(from)).objects, 'admin');
  expect(await recordOf(to)).toMatchObject({ stable: live, versions: [{ hash: live }, { hash: old }] });
  expect(await to.objects.get(SOURCE)).toBeUndefined();
});

it('keeps a rollback of a skill that comes from a source folder, though a builder looks at every step', async () => {
  const [from, to] = [newStore(), newStore()];
  const look = async (store: SkillStore) => takeSourceFolder(store, await listSourceFolder(store, ID));
  for (const text of ['one', 'two']) await from.objects.put(SOURCE, manifest(text)).then(() => look(from));
  await from.updateRecord(ID, 'author', (record) => rollBack(record));

  for (const object of (await exported(from)).objects)
    await importObjects(to, [object], 'admin').then(() => look(to));
  expect(await to.objects.get(SOURCE)).toBeDefined();
  expect((await recordOf(to)).stable).toBe((await recordOf(from)).stable);
});

it('exports around a damaged version, and says which it was', async () => {
  const from = newStore();
  await from.objects.put(`teams/a/packages/${await release(from, 'one')}`, Buffer.from('torn'));
  await release(from, 'two');
  const { objects, problems } = await exported(from);
  expect(problems).toEqual([expect.stringContaining('a/notes v1')]);
  expect(await importObjects(newStore(), objects, 'admin')).toMatchObject({ changed: [ID], problems: [] });
});

it('refuses damaged and stray objects, and a record that would serve one', async () => {
  const [from, to] = [newStore(), newStore()];
  await release(from, 'one');
  const [pkg, record] = (await exported(from)).objects;
  const bytes = Buffer.from('torn');
  const strays = [
    'teams/a/workspace/x',
    'teams/a/source/x/../../../b/y',
    `teams/a/assets/${hashOf('')}`,
    pkg!.key,
  ];
  const report = await importObjects(to, [...strays.map((key) => ({ key, bytes })), record!], 'admin');
  expect(report.problems).toHaveLength(5);
  expect(await to.teams()).toEqual([]);
});
