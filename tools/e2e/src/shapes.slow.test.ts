// One suite, through the gateway alone, against one process and against four apps apart.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { startCluster, startEmbedded } from '@hermes/cluster';
import { runSkill, startScriptedModel } from '@hermes/scripted-model';
import { haveServer } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import OpenAI from 'openai';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { hsr, nodeSkill, SANDBOX } from './harness.js';

const ADMIN_KEY = 'an-admin-key-for-the-test';
const POLL = { timeout: 30_000, interval: 100 };
const servers = { ...SANDBOX };
for (const name of ['redis', 'minio', 'postgres']) servers[name] = await haveServer(name);

/** "run SKILL {…}" makes the model call that skill, and then say its result. Anything else gets the whole prompt back. */
function play({ messages }) {
  const { role, content } = messages.at(-1);
  if (role === 'tool') return `Result: ${content}`;
  const [, skill, args] = /run (\S+) (\{.*\})/.exec(content) ?? [];
  return skill
    ? runSkill(skill, JSON.parse(args))
    : messages
        .slice(1)
        .map((message) => message.content)
        .join(' | ');
}

function suite(start, more = () => {}) {
  let model,
    shape,
    hook,
    turn = 0;
  const posts = [];
  // Each request goes to the next gateway.
  const url = () => shape.gateways[turn++ % shape.gateways.length];
  const request = (path, { key = ADMIN_KEY, headers, ...init } = {}) =>
    fetch(url() + path, {
      ...init,
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json', ...headers },
    });
  const post = (path, body, init) => request(path, { method: 'POST', body: JSON.stringify(body), ...init });
  const run = async (skill, args, init) =>
    (await post('/v1/skills/run', { skill, arguments: args }, init)).json();
  const cli = (folder, ...args) => hsr(folder, [...args, '--url', url()], { HERMES_API_KEY: ADMIN_KEY });
  async function say(session, content, { key = ADMIN_KEY, signal } = {}) {
    const client = new OpenAI({
      baseURL: `${url()}/v1`,
      apiKey: key,
      maxRetries: 0,
      defaultHeaders: { 'X-Session-Id': session },
    });
    return client.chat.completions
      .stream({ model: 'hermes', messages: [{ role: 'user', content }] }, { signal })
      .finalContent();
  }
  async function publish(name, handler, manifest) {
    const folder = scratchFolder(nodeSkill(name, handler, manifest));
    expect(await cli(folder, 'publish', name)).toMatchObject({ code: 0 });
    // In a row, as each may reach another planner.
    const found = async () =>
      (await post('/v1/skills/run', { skill: `default/${name}`, dry_run: true })).status;
    await expect.poll(() => Promise.all(Array.from({ length: 8 }, found)), POLL).not.toContain(404);
  }

  beforeAll(async () => {
    model = await startScriptedModel(play);
    hook = createServer(
      (incoming, response) => (
        posts.push(incoming.url),
        hook.emit(incoming.url, response),
        incoming.url === '/hang' || response.end('{}')
      ),
    );
    await once(hook.listen(0, '127.0.0.1'), 'listening');
    const hosts = { HERMES_SKILLS_ALLOWED_HOSTS: `127.0.0.1:${hook.address().port}` };
    shape = await start({
      ...model.env,
      ...hosts,
      HERMES_ADMIN_KEY: ADMIN_KEY,
      HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
    });
  }, 300_000);
  afterAll(() => Promise.all([shape?.stop(), model?.close(), hook?.close()]));
  const http = (path) => ({ http: `http://127.0.0.1:${hook.address().port}${path}` });

  test('a rule answers, and a model calls a skill', async () => {
    expect(await say('a', 'what time is it in Tokyo?')).toContain('Asia/Tokyo');
    expect(await say('a', 'run calculator {"expression":"6*7"}')).toContain('42');
  });

  test('turns sent at once to one session take turns, and all are kept', async () => {
    const words = ['alpha', 'bravo', 'charlie', 'delta'];
    const answers = await Promise.all(words.map((word) => say('b', word)));
    expect(answers.map((answer) => words.filter((word) => answer.includes(word)).length).sort()).toEqual([
      1, 2, 3, 4,
    ]);
  });

  test('a published skill runs, and reads a file that was put in the session', async () => {
    await publish(
      'shout',
      "async () => (await import('node:fs')).readFileSync('in.txt', 'utf8').toUpperCase()",
      { workspace: true },
    );
    await request('/v1/sessions/c/files/in.txt', {
      method: 'PUT',
      body: 'quiet',
      headers: { 'content-type': 'text/plain' },
    });
    expect(await say('c', 'run default/shout {}')).toContain('QUIET');
  });

  test('errors keep their codes', async () => {
    expect((await run('no-such-skill', {})).error.code).toBe('not_found');
    expect((await run('calculator', {})).error.code).toBe('invalid_arguments');
    expect((await request('/v1/skills', { key: 'wrong' })).status).toBe(401);
    await publish('spin', '() => { for (;;); }', { timeout_ms: 1500 });
    expect((await run('default/spin', {})).error.code).toBe('timeout');
  });

  test('a write waits for a yes, and then runs once', async () => {
    await publish('notify', '() => 0', { effect: 'write', run: http('/notify') });
    expect(await say('d', 'run default/notify {}')).toMatch(/yes or no/);
    expect(posts).not.toContain('/notify');
    expect(await say('d', 'yes')).toContain('Result');
    expect(posts.filter((path) => path === '/notify')).toHaveLength(1);
  });

  test('a client that goes away ends the call that was made for it', async () => {
    await publish('hang', '() => 0', { run: http('/hang'), timeout_ms: 600_000 });
    const controller = new AbortController();
    const [[response]] = await Promise.all([
      once(hook, '/hang').finally(() => controller.abort()),
      say('e', 'run default/hang {}', controller).catch(() => {}),
    ]);
    if (!response.destroyed) await once(response, 'close');
    expect(await say('e', 'still there?')).toContain('still there?');
  });

  test("a new key works everywhere, and opens none of another user's things", async () => {
    await say('f', 'Remember that my locker code word is tangerine.');
    const key = /hsr_\S+/.exec(
      (await cli(scratchFolder(), 'keys', 'create', '--team', 'other', '--user', 'u')).stdout,
    )[0];
    expect(await say('g', 'what is my locker code word?')).toContain('tangerine');
    expect(await say('f', 'what is my locker code word?', { key })).not.toContain('tangerine');
    expect((await request('/v1/sessions/c/files/in.txt', { key })).status).toBe(404);
  });

  test('a batch gives one result for each item, and the audit record verifies', async () => {
    const lines = Array.from({ length: 20 }, (_, i) =>
      JSON.stringify(
        i % 2 ? { prompt: `item ${i}` } : { skill: 'calculator', arguments: { expression: `${i}+1` } },
      ),
    );
    const { id } = await (await request('/v1/batches', { method: 'POST', body: lines.join('\n') })).json();
    await expect
      .poll(async () => (await (await request(`/v1/batches/${id}`)).json()).counts.succeeded, POLL)
      .toBe(20);
    expect((await (await request(`/v1/batches/${id}/results`)).text()).trim().split('\n')).toHaveLength(20);
    expect(await cli(scratchFolder(), 'audit', 'verify')).toMatchObject({ code: 0 });
  });

  more({ say, run, shape: () => shape });
}

suiteThatNeeds(SANDBOX, 'in one process', () =>
  suite(async (env) => {
    const server = await startEmbedded(env);
    return { ...server, gateways: [server.url] };
  }),
);

suiteThatNeeds(servers, 'as four apps', () =>
  suite(
    async (env) => {
      const cluster = await startCluster({ env, replicas: { gateway: 2, planner: 2 } });
      return { ...cluster, gateways: cluster.apps.gateway.map(({ url }) => url) };
    },
    ({ run, shape }) => {
      test('a file written on one executor is read on a new one after the first is killed', async () => {
        const session = { headers: { 'X-Session-Id': 'h' } };
        expect(await run('write-file', { path: 'kept.txt', content: 'still here' }, session)).toHaveProperty(
          'result',
        );
        await shape().apps['skill-executor'][0].kill();
        await shape().add('skill-executor');
        await expect
          .poll(async () => JSON.stringify(await run('read-file', { path: 'kept.txt' }, session)), POLL)
          .toContain('still here');
      });
    },
  ),
);
