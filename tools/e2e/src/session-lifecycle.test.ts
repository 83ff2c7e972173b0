import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from '@bufbuild/protobuf';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { PastTurnSchema, SessionService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { sessionsOf } from '@hermes/sessions';
import { scratchFolder } from '@hermes/testing';
import { expect, test, vi } from 'vitest';
import { hsr, scripted, startAgent } from './harness.js';

const never = new AbortController().signal;

test('over HTTP, a session is found, read in pages, exported whole and deleted', async () => {
  const agent = await startAgent({ env: (await scripted(() => 'Noted.')).env });
  const id = 'trip/ü?';
  await agent.ask('a train to Oslo', { session: id });
  await agent.ask('something else');
  const long = await sessionsOf(agent.platform).open(LOCAL_ADMIN, id, never);
  await long.save(Array.from({ length: 120 }, (_, n) => create(PastTurnSchema, { request: `${n}` })));
  await long.release();
  const all = `${(await agent.serve()).url}/v1/sessions`;
  const one = `${all}/${encodeURIComponent(id)}`;
  const get = async (url) => (await fetch(url)).json();

  expect((await get(`${all}?query=OSLO`)).data).toMatchObject([
    { id, title: 'a train to Oslo', turn_count: 121 },
  ]);
  expect(await get(`${one}?limit=1`)).toMatchObject({
    has_more: true,
    turns: [{ number: 1, messages: [{ role: 'user' }, { role: 'assistant', content: 'Noted.' }] }],
  });
  expect(await get(`${one}?offset=500`)).toMatchObject({ has_more: false, turns: [] });
  const { turns } = await get(`${one}/export`);
  expect(turns.map(({ number }) => number)).toEqual(Array.from({ length: 121 }, (_, n) => n + 1));
  for (const query of ['after=x', 'stage=old', 'limit=0'])
    expect((await fetch(`${all}?${query}`)).status).toBe(400);
  expect((await fetch(one, { method: 'DELETE' })).status).toBe(204);
  for (const url of [one, `${one}/export`]) expect((await fetch(url)).status).toBe(404);
});

test("not even an admin reaches another's session, and a shared key lists none", async () => {
  const agent = await startAgent();
  const ada = { ...LOCAL_ADMIN, user: 'ada', roles: [] };
  await agent.ask('hello', { caller: ada });
  const service = createClient(SessionService, agent.transport);
  expect((await service.listSessions({}, { caller: LOCAL_ADMIN })).sessions).toEqual([]);
  for (const method of [service.getSession, service.deleteSession]) {
    await expect(method({ id: 'test' }, { caller: LOCAL_ADMIN })).rejects.toMatchObject({
      code: 'not_found',
    });
  }
  expect((await service.listSessions({}, { caller: ada })).sessions).toHaveLength(1);
  await expect(service.listSessions({}, { caller: { ...ada, shared: true } })).rejects.toMatchObject({
    code: 'forbidden',
  });
});

test('a process that stays purges sessions when asked to', async () => {
  const agent = await startAgent({ env: { HERMES_SESSIONS_PURGE_AFTER_SECONDS: '0.2' } });
  await agent.ask('hello');
  const store = sessionsOf(agent.platform);
  await vi.waitFor(async () => expect(await store.read(LOCAL_ADMIN, 'test')).toBeUndefined(), 30_000);
  expect(await store.tokenUsage({ since: 0 })).toMatchObject([{ turns: 1 }]);
});

test("an erased user's words are not left in SQLite's files", async () => {
  const dataDir = scratchFolder();
  const agent = await startAgent({ dataDir, env: { HERMES_DATABASE_URL: '', HERMES_REDIS_URL: '' } });
  const store = sessionsOf(agent.platform);
  const session = await store.open(LOCAL_ADMIN, 's', never);
  await session.save([create(PastTurnSchema, { request: 'my cat is called Pickle' })]);
  await session.release();
  const onDisk = () =>
    readdirSync(dataDir)
      .filter((name) => name.startsWith('sessions.db'))
      .some((name) => /pickle/i.test(readFileSync(join(dataDir, name), 'latin1')));
  expect(onDisk()).toBe(true);
  await store.eraseUser(LOCAL_ADMIN);
  expect(onDisk()).toBe(false);
});

test('one-shot commands age sessions too, and purge none unless asked', async () => {
  const cwd = scratchFolder();
  const old = { HERMES_SESSIONS_ARCHIVE_AFTER_SECONDS: '0.001' };
  await hsr(cwd, ['ask', 'hello there', '--session', 'first']);
  await hsr(cwd, ['ask', 'good morning'], old);
  const listed = await hsr(cwd, ['sessions', 'list', 'hello there', '--json']);
  expect(JSON.parse(listed.stdout)).toMatchObject([{ id: 'first', stage: 'archived' }]);
  expect((await hsr(cwd, ['sessions', 'show', 'first'])).stdout).toMatch(/^Turn 1, .*\n> hello there\n/);
});
