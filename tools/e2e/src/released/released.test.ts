import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { trustPath } from '@hermes/skill-executor';
import { scratchFolder } from '@hermes/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { batchUser } from '../batch-harness.js';
import { openDoor } from '../door.js';
import { hsr, scripted } from '../harness.js';
import { restoreData } from './data-as-text.js';
import { publicNames } from './public-names.js';
import { ADMIN_KEY, readBack, READING_ENV } from './read-back.js';

const RELEASED = resolve(import.meta.dirname, '../../released');

describe.each(readdirSync(RELEASED))('what release %s left', (version) => {
  const [data, { at, keys, replies }, names] = ['data', 'expected', 'names'].map((name) =>
    JSON.parse(readFileSync(join(RELEASED, version, `${name}.json`), 'utf8')),
  );

  /** The clock is set back, as approvals, memories, batches and traces expire. */
  function open(env = {}) {
    vi.useFakeTimers({ toFake: ['Date'], now: new Date(at), shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const dataDir = scratchFolder();
    restoreData(dataDir, data);
    return openDoor({ dataDir, env: { ...READING_ENV, ...env } });
  }

  test('reads as it did then, and its keys keep their rights', async () => {
    const door = await open();
    expect(await readBack(door, door.url)).toMatchObject(replies);
    expect((await door.as(keys.valid)('/v1/skills')).body.data).toMatchObject([{ id: 'default/greeter' }]);
    expect((await door.as(keys.revoked)('/v1/skills')).status).toBe(401);
    expect(trustPath(door.dataDir, '/usr', false)).toBe('/usr');
  });

  test('goes on: its skills run, its paused turn ends, and its queued batch finishes', async () => {
    const model = await scripted(({ messages }) => messages.map(({ content }) => content).join('\n'));
    const door = await open({ ...model.env, HERMES_BATCH_CONCURRENCY: '1' });

    expect((await door.ask('yes', { session: 'paused' })).text).toContain('{"sent":"second"}');
    const prompt = (await door.ask('which city do I live in?', { session: 'trip' })).text;
    expect(prompt).toContain('There are 120 rows.');
    expect(prompt).toContain('Porto');

    const queued = replies['/v1/batches'].data.find(({ name }) => name === 'queued');
    expect(await batchUser(door).results(queued.id)).toMatchObject([
      { custom_id: 'prompt', status: 'succeeded', result: 'Hello, Lin' },
      { custom_id: 'call', status: 'succeeded', result: { sent: 'from a batch' } },
    ]);

    expect(await door.run('counter')).toBe(2);
    await door.store.changeRelease(
      { id: 'default/greeter', change: { case: 'rollback', value: '2' } },
      { caller: LOCAL_ADMIN },
    );
    await expect.poll(() => door.run('greeter', { name: 'Ada' }), { timeout: 20_000 }).toBe('Hi, Ada');
    const taught = await door.as(ADMIN_KEY)('/v1/skills?query=wibble+the+wobble&limit=1');
    expect(taught.body.data).toMatchObject([{ id: 'default/rows' }]);
  });

  test('has an export that imports', async () => {
    const folder = scratchFolder();
    restoreData(folder, { 'export.gz': data['export.gz'] });
    expect(await hsr(folder, ['import', 'export.gz'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Imported 5 skills'),
    });
  });

  test('has no command, flag, route, key, metric or field that has since gone', async () => {
    const now = await publicNames((await open()).url);
    const gone = Object.entries(names).flatMap(([name, members]) => {
      if (!(name in now)) return [name];
      const left = ['', ...now[name].split(' ')];
      return members.split(' ').flatMap((member) => (left.includes(member) ? [] : `${name}: ${member}`));
    });
    expect(gone).toEqual([]);
  });
});
