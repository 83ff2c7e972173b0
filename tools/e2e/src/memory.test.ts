import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { Ending, MemoryService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { runSkill } from '@hermes/scripted-model';
import { scratchFolder } from '@hermes/testing';
import Database from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hsr, nodeSkill, scripted, startAgent } from './harness.js';

const ADA = { ...LOCAL_ADMIN, user: 'ada-lovelace', roles: [] };
const BOB = { ...ADA, user: 'bob' };

const SOON_IDLE = { HERMES_SESSIONS_IDLE_AFTER_SECONDS: '0.5' };
const PATIENCE = { timeout: 20_000 };

async function setUp({ script, ...options } = {}) {
  const model = script && (await scripted(script));
  const agent = await startAgent({ ...options, env: { ...model?.env, ...options.env } });
  const memory = createClient(MemoryService, agent.transport);
  let sessions = 0;
  return {
    ...{ agent, model, memory },
    /** Each time in a new session. */
    ask: (text, caller = ADA) => agent.ask(text, { session: `s${++sessions}`, caller }),
    prompt: () => model.requests.findLast(({ tools }) => tools).messages.at(-1).content,
    list: async (caller = ADA) => (await memory.listMemories({}, { caller })).memories,
  };
}

test('with no model, "Remember" is written at once and answers a later question, in either language', async () => {
  const { ask, list } = await setUp();
  expect(await ask('Remember that I live in Porto')).toMatchObject({
    ending: Ending.ANSWERED,
    text: 'Remembered: home city: Porto',
  });
  expect((await ask('请记住我的工号是A1024')).text).toBe('已记住：工号: A1024');
  expect((await ask('Where do I live?')).text).toBe('I remember:\n- home city: Porto');
  expect((await ask('我的工号是多少？')).text).toContain('A1024');
  expect((await ask('Where do I live?', BOB)).ending).toBe(Ending.NEEDS_MODEL);
  expect((await ask('Remember my password is hunter2')).text).toMatch(/not remembered/);
  expect((await ask(`Remember ${'so much '.repeat(300)}`)).text).toMatch(/not remembered.*2000 characters/);
  expect(await list()).toMatchObject([
    { source: 'said', sessionId: 's2' },
    { topic: 'home city', value: 'Porto' },
  ]);
});

test('memories cost no extra call, and go last in the prompt of their own user alone', async () => {
  const { ask, model, prompt } = await setUp({ script: () => 'Fine.' });
  await ask('Remember that my favourite colour is teal');
  await ask('Remember to always answer in French');
  await ask('Pick a scarf in my favourite colour');
  expect(model.requests).toHaveLength(3);
  expect(prompt()).toMatch(/^Pick a scarf.*<memories>.*teal.*French.*<\/memories>\s+\(Today[^\n]*$/s);
  expect(model.requests[2].messages[0]).toEqual(model.requests[0].messages[0]);
  await ask('How tall is Everest?');
  expect([prompt().includes('French'), prompt().includes('teal')]).toEqual([true, false]);
  await ask('Pick a scarf in my favourite colour', BOB);
  expect(prompt()).not.toContain('<memories>');
});

test('nothing is remembered or recalled for a key that many share, in a batch, or with the store off', async () => {
  const { agent, ask, list, memory } = await setUp();
  await ask('Remember that I live in Porto');
  const off = await setUp({ dataDir: agent.dataDir, env: { HERMES_MEMORY_LONG_TERM_STORE: 'none' } });
  for (const say of [
    (text) => ask(text, { ...ADA, shared: true }),
    (text) => ask(text, { ...ADA, batchId: 'b' }),
    off.ask,
  ]) {
    expect((await say('Remember that I live in Oslo')).text).toMatch(/not remembered.*is off/);
    expect((await say('Where do I live?')).text).not.toContain('Porto');
  }
  await expect(memory.listMemories({}, { caller: { ...ADA, shared: true } })).rejects.toMatchObject({
    code: 'forbidden',
  });
  expect(await list()).toMatchObject([{ value: 'Porto' }]);
});

test('retriever_top_k and retriever_threshold bound what is recalled', async () => {
  const recalled = async (env) => {
    const { ask, memory, prompt } = await setUp({ script: () => 'Fine.', env });
    for (let n = 0; n < 7; n++)
      await memory.addMemory({ value: `greenhouse shelf ${n} holds ferns` }, { caller: ADA });
    await ask('Which greenhouse shelves need water?');
    return prompt().match(/holds ferns/g)?.length ?? 0;
  };
  const low = { HERMES_MEMORY_RETRIEVER_THRESHOLD: '0.1' };
  expect(await recalled(low)).toBe(5);
  expect(await recalled({ ...low, HERMES_MEMORY_RETRIEVER_TOP_K: '2' })).toBe(2);
  expect(await recalled({ HERMES_MEMORY_RETRIEVER_THRESHOLD: '0.99' })).toBe(0);
});

test('a missing parameter is filled from memory', async () => {
  const parameters = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] };
  const weather = nodeSkill('weather', '({ city }) => `Sunny in ${city}`', {
    parameters,
    triggers: ['weather please'],
  });
  const { ask } = await setUp({ skills: [scratchFolder(weather)] });
  await ask('Remember that I live in Porto');
  expect((await ask('weather please')).text).toContain('Sunny in Porto');
  expect((await ask('weather please', BOB)).ending).toBe(Ending.PAUSED);
});

test('an idle session gives up its facts, but not its chatter or secrets', async () => {
  const extracted = [
    { message: 2, subject: 'Miso', topic: 'species', value: 'cat' },
    { message: 2, topic: 'door password', value: 'made up' },
  ];
  const script = ({ tools }) => (tools ? 'Fine.' : JSON.stringify(extracted));
  const { agent, ask, list, model, prompt } = await setUp({ script, env: SOON_IDLE });
  for (const text of ['hello!', '我住在成都。', 'Miso needs cat food. My PIN is 4821.'])
    await agent.ask(text, { caller: ADA });
  await expect.poll(list, PATIENCE).toMatchObject([
    { subject: 'Miso', value: 'cat', source: 'extracted', sessionId: 'test' },
    { topic: '居住地', value: '成都' },
  ]);
  expect(JSON.stringify(model.requests.filter(({ tools }) => !tools))).not.toMatch(/4821|hello/);
  await ask('What species is Miso?');
  expect(prompt()).toContain('Miso, species: cat');
});

test('reflection makes one lesson of a failed turn and one of a corrected turn, across two planners', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const moves = [runSkill('export'), 'It failed.', 'In dollars: 5.', 'In euros: 4.'];
  const script = ({ tools, messages: [, { content }] }) => {
    if (tools) return moves.shift() ?? 'Fine.';
    if (!content.startsWith('Request:')) return '[]';
    return content.includes('corrected') ? 'Give prices in euros.' : 'Do not use export for the ledger.';
  };
  const skills = [scratchFolder(nodeSkill('export', '() => { throw new Error("no") }'))];
  const { agent, ask, list, model, prompt } = await setUp({ script, skills, env: SOON_IDLE });
  await startAgent({ dataDir: agent.dataDir, env: agent.env });
  for (const text of ['send out the ledger', 'price of a museum ticket', 'No, I meant in euros'])
    await agent.ask(text, { caller: ADA });
  await list();
  const db = new Database(join(agent.dataDir, 'memory.db'));
  onTestFinished(() => void db.close());
  await expect.poll(() => db.prepare('SELECT at FROM memory_setbacks').all(), PATIENCE).toHaveLength(2);
  vi.advanceTimersByTime(60_000);
  await expect.poll(list, PATIENCE).toMatchObject([{ kind: 'lesson' }, { source: 'reflected' }]);
  expect(model.requests.filter(({ messages }) => messages[1].content.startsWith('Request:'))).toHaveLength(2);
  await ask('what is the price of a museum ticket?');
  expect([prompt().includes('Give prices in euros.'), prompt().includes('ledger')]).toEqual([true, false]);
});

test('a turn goes on when the memory tables cannot be used, and says that it remembered nothing', async () => {
  const { agent, ask, prompt } = await setUp({ script: () => 'Fine.' });
  await ask('Remember that I live in Porto');
  const db = new Database(join(agent.dataDir, 'memory.db'));
  db.exec('DROP TABLE memory_owners');
  db.close();
  expect((await ask('Where do I live?')).text).toBe('Fine.');
  await ask('Remember that I live in Oslo');
  expect(prompt()).toContain('That was not remembered');
});

test("erasure leaves nothing of a user's in memory's files, takes their sessions, and spares others", async () => {
  const { agent, ask, list, memory } = await setUp();
  await ask('Remember that I live in Zanzibar');
  await ask('Remember that I live in Timbuktu');
  await ask('Remember that I live in Porto', BOB);
  const onDisk = (prefix) =>
    readdirSync(agent.dataDir)
      .filter((name) => name.startsWith(prefix))
      .map((name) => readFileSync(join(agent.dataDir, name), 'latin1'))
      .join();
  expect([onDisk('memory.db'), onDisk('sessions.db')].map((bytes) => bytes.includes('Zanzibar'))).toEqual([
    true,
    true,
  ]);
  await expect(memory.eraseUser({ user: ADA.user }, { caller: BOB })).rejects.toMatchObject({
    code: 'forbidden',
  });
  expect(await memory.eraseUser({ user: ADA.user }, { caller: ADA })).toMatchObject({ memories: 2 });
  expect(onDisk('memory.db').match(/Zanzibar|Timbuktu|lovelace/)?.[0]).toBeUndefined();
  expect(onDisk('sessions.db').match(/Zanzibar|Timbuktu/)?.[0]).toBeUndefined();
  expect([(await list()).length, (await list(BOB)).length]).toEqual([0, 1]);
});

test("erasure takes a user's routing lessons out of every running planner, and spares others'", async () => {
  const skills = [scratchFolder({ ...nodeSkill('alpha', '() => 1'), ...nodeSkill('beta', '() => 2') })];
  const { agent, memory } = await setUp({ skills });
  const other = await startAgent({ skills, dataDir: agent.dataDir });
  for (const [caller, query, id] of [
    [ADA, 'zanzibar ferry', 'alpha'],
    [BOB, 'timbuktu caravan', 'beta'],
  ])
    await agent.catalog.learn({ lessons: [{ query, expected: [id] }] }, { caller });
  const best = async (query) => (await other.catalog.route({ query }, { caller: BOB })).ranked[0]?.id;
  await vi.waitFor(async () => expect(await best('zanzibar ferry')).toBe('alpha'), PATIENCE);
  await memory.eraseUser({ user: ADA.user }, { caller: ADA });
  await vi.waitFor(async () => expect(await best('zanzibar ferry')).not.toBe('alpha'), PATIENCE);
  expect(await best('timbuktu caravan')).toBe('beta');
});

test('asked to forget, it says that nothing was deleted, and the command does it', async () => {
  const cwd = scratchFolder();
  const memory = async (...args) => (await hsr(cwd, ['memory', ...args])).stdout;
  const [{ id }] = JSON.parse(await memory('add', 'I live in Porto', '--json'));
  expect((await hsr(cwd, ['ask', 'Forget where I live'])).stdout).toMatch(
    /^Nothing was deleted.*hsr memory forget/,
  );
  expect(await memory('forget', id)).toBe('Forgot home city: Porto\n');
  expect(await memory('list', '--forgotten')).toMatch(new RegExp(`${id} .* forgotten +home city: Porto`));
  expect(await memory('restore', id)).toBe('Restored home city: Porto\n');
});

test('memories are listed, added, forgotten and restored over HTTP', async () => {
  const { agent } = await setUp();
  const url = (await agent.serve()).url;
  const call = async (method, path, body) => {
    const headers = body && { 'content-type': 'application/json' };
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, ...(await response.json()) };
  };
  const { status, data } = await call('POST', 'memories', { topic: 'editor', value: 'Helix' });
  const [{ id }] = data;
  expect([status, data[0].source]).toEqual([201, 'added']);
  expect((await call('GET', 'memories?query=which+editor')).data[0].confidence).toBeGreaterThan(0.65);
  expect(await call('DELETE', `memories/${id}`)).toMatchObject({ reason: 'forgotten' });
  expect([
    (await call('GET', 'memories')).data,
    (await call('GET', 'memories?forgotten=true')).data,
  ]).toMatchObject([[], [{ id }]]);
  expect(await call('POST', `memories/${id}/restore`)).toMatchObject({ forgotten_at: null });
  const refused = [
    await call('DELETE', 'memories/none'),
    await call('POST', 'memories', { value: ' ' }),
    await call('POST', 'memories', { topic: 'password', value: 'hunter2' }),
  ];
  expect(refused.map((reply) => reply.status)).toEqual([404, 400, 400]);
  expect(await call('DELETE', 'users/local')).toEqual({ status: 200, memories: 1 });
});
