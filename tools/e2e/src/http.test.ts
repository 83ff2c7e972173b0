import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { runSkill } from '@hermes/scripted-model';
import { scratchFolder } from '@hermes/testing';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { hsr, nodeSkill, scripted, startAgent, startHsr } from './harness.js';

async function serve(options) {
  const { url } = await (await startAgent(options)).serve();
  const post = async (path, body, headers = {}) => {
    const init = {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    };
    const response = await fetch(url + path, init);
    return { status: response.status, body: await response.json() };
  };
  return { url, post, openai: new OpenAI({ baseURL: `${url}/v1`, apiKey: 'unused', maxRetries: 0 }) };
}
const user = (content) => ({ role: 'user', content });

describe('chat completions', () => {
  test('the openai client holds a conversation with hsr serve, streaming and not', async () => {
    const model = await scripted([
      runSkill('calculator', { expression: '6*7' }),
      'It is 42.',
      'You asked about 42.',
    ]);
    const { printed, child, done } = startHsr(scratchFolder(), ['serve', '--port', '0'], model.env);
    const [, url] = await printed(/Listening on (http:[^"]+)/);
    const openai = new OpenAI({
      baseURL: `${url}/v1`,
      apiKey: 'unused',
      defaultHeaders: { 'X-Session-Id': 'any string/1' },
    });
    const [{ id }] = (await openai.models.list()).data;

    const first = await openai.chat.completions.create({
      model: id,
      messages: [user('work out six sevens')],
    });
    expect(first.choices[0]).toMatchObject({ message: { content: 'It is 42.' }, finish_reason: 'stop' });
    expect(first.usage.prompt_tokens).toBeGreaterThan(0);

    const pieces = [];
    const stream = openai.chat.completions.stream({
      model: id,
      messages: [user('and before?')],
      stream_options: { include_usage: true },
    });
    const second = await stream.on('content', (piece) => pieces.push(piece)).finalChatCompletion();
    expect(pieces).toEqual(['You ', 'asked ', 'about ', '42.']);
    expect(second.usage.total_tokens).toBeGreaterThan(0);
    expect(JSON.stringify(model.requests[2].messages)).toMatch(/work out six sevens.*It is 42\./);
    child.kill('SIGTERM');
    expect((await done).code).toBe(0);
  });

  test("a client's own history and system text are used, under one system message", async () => {
    const model = await scripted(['Ada.']);
    const { openai } = await serve({ env: model.env });
    const messages = [
      user('I am Ada'),
      { role: 'assistant', content: 'Hello.' },
      { role: 'system', content: 'Be terse.' },
    ];
    await openai.chat.completions.create({
      model: 'x',
      messages: [...messages, user([{ type: 'text', text: 'who am I?' }])],
    });
    expect(model.requests[0].messages).toMatchObject([
      { role: 'system', content: expect.stringContaining('Be terse.') },
      ...messages.slice(0, 2),
      { role: 'user', content: expect.stringContaining('who am I?') },
    ]);
  });

  test('attachments enter the workspace, answers link the files made, and both carry on with no session id', async () => {
    const moves = [
      runSkill('write-file', { path: 'out/a (1).txt', content: 'made' }),
      'Saved.',
      runSkill('list-files'),
    ];
    const model = await scripted(({ messages }) => moves.shift() ?? messages.at(-1).content);
    const { openai } = await serve({ env: model.env });
    const file = { filename: 'in.txt', file_data: `data:text/plain;base64,${btoa('given')}` };
    const messages = [
      user([
        { type: 'text', text: 'save something' },
        { type: 'file', file },
      ]),
    ];
    const { message } = (await openai.chat.completions.create({ model: 'x', messages })).choices[0];
    expect(await (await fetch(/\]\((http\S+)\)/.exec(message.content)[1])).text()).toBe('made');

    const next = await openai.chat.completions.create({
      model: 'x',
      messages: [...messages, message, user('what is there now?')],
    });
    expect(next.choices[0].message.content).toMatch(/in\.txt.*a \(1\)\.txt/);
  });

  test('with no session id, the same words over other files are another conversation, and a regenerated answer keeps its files', async () => {
    const model = await scripted(({ messages }) => {
      const { role, content } = messages.at(-1);
      if (role === 'tool') return content.includes('"content"') ? JSON.parse(content).content : 'Got it.';
      return content.startsWith('keep')
        ? runSkill('write-file', { path: 'made.txt', content: 'MADE' })
        : runSkill('read-file', { path: /does (\S+)/.exec(content)[1] });
    });
    const { openai } = await serve({ env: model.env });
    const say = async (...messages) =>
      (await openai.chat.completions.create({ model: 'x', messages })).choices[0].message;
    const begin = async (text) => {
      const opening = user([
        { type: 'text', text: 'keep this' },
        { type: 'file', file: { filename: 'data.txt', file_data: btoa(text) } },
      ]);
      return [opening, await say(opening)];
    };
    const [a, b] = [await begin('AAA'), await begin('BBB')];
    const contents = [];
    for (const [history, file] of [
      [a, 'data'],
      [b, 'data'],
      [a, 'made'],
    ])
      contents.push((await say(...history, user(`now what does ${file}.txt say to you`))).content);
    expect(contents).toEqual(['AAA', 'BBB', 'MADE']);
  });

  test("a client's retry of its first message repeats no write", async () => {
    const fail = (response) => response.writeHead(503).end();
    const model = await scripted([
      runSkill('write-file', { path: 'a.txt', content: 'once' }),
      fail,
      'Saved.',
    ]);
    const { post } = await serve({ env: { ...model.env, HERMES_AGENT_MAX_RETRIES: '0' } });
    const send = () => post('/v1/chat/completions', { messages: [user('keep a note')] });
    expect((await send()).status).toBe(502);
    expect((await send()).body.hermes).toMatchObject({ skills: ['write-file'], files: [{ path: 'a.txt' }] });
    expect(model.requests[2].messages).toEqual(model.requests[1].messages);
  });

  test('a client that goes away stops the model call', async () => {
    const stop = new AbortController();
    let hungUp;
    const model = await scripted([(response) => ((hungUp = once(response, 'close')), stop.abort())]);
    const { openai } = await serve({ env: model.env });
    await expect(
      openai.chat.completions.create({ model: 'x', messages: [user('hi')] }, { signal: stop.signal }),
    ).rejects.toThrow(/abort/);
    await hungUp;
  });

  test.each([false, true])("a model's failure is a 502 (stream: %s)", async (stream) => {
    const { openai } = await serve({ env: (await scripted([])).env });
    await expect(
      openai.chat.completions.create({ model: 'x', stream, messages: [user('hi')] }),
    ).rejects.toMatchObject({
      status: 502,
      code: 'model_failed',
    });
  });

  test.each([
    [{}],
    [{ messages: [] }],
    [{ messages: [{ role: 'assistant', content: 'hi' }] }],
    [{ messages: [user(' ')] }],
  ])('%j is a 400', async (body) => {
    const { post } = await serve();
    expect(await post('/v1/chat/completions', body)).toMatchObject({
      status: 400,
      body: { error: { code: 'invalid_request' } },
    });
  });
});

describe('skills', () => {
  const FILES = {
    ...nodeSkill('count', 'let n = 0; export default ({ by }) => (n += by);', {
      parameters: { type: 'object', properties: { by: { type: 'integer', default: 1 } } },
    }),
    ...nodeSkill('wipe', '() => 1', { effect: 'destructive' }),
    ...nodeSkill('payroll', '() => 1'),
    ...nodeSkill('crash', '() => { throw new Error("out of tea"); }'),
  };
  const serveSkills = () =>
    serve({ skills: [scratchFolder(FILES)], env: { HERMES_SECURITY_SENSITIVE_SKILLS: 'payroll' } });

  test('are listed and searched', async () => {
    const { url } = await serveSkills();
    const ids = async (query) =>
      (await (await fetch(`${url}/v1/skills${query}`)).json()).data.map(({ id }) => id);
    expect(await ids('?query=&limit=')).toEqual(['count', 'crash', 'payroll', 'wipe']);
    expect(await ids('?query=payroll&limit=1')).toEqual(['payroll']);
  });

  test('run warm, and a dry run runs nothing', async () => {
    const { post } = await serveSkills();
    const run = async (body) => (await post('/v1/skills/run', { skill: 'count', ...body })).body.result;
    expect(await run({ dry_run: true })).toMatchObject({ dry_run: true, arguments: { by: 1 } });
    expect([await run({}), await run({ arguments: { by: 5 } })]).toEqual([1, 6]);
  });

  test.each([
    [{ skill: 'nothing' }, 404, 'not_found'],
    [{ skill: 'count', arguments: { by: 'two' } }, 400, 'invalid_arguments'],
    [{ skill: 'count', dryrun: true }, 400, 'invalid_request'],
    [{ skill: 'wipe' }, 403, 'approval_required'],
    [{ skill: 'payroll' }, 403, 'approval_required'],
    [{ skill: 'crash' }, 422, 'skill_failed'],
  ])('running %j is a %i', async (body, status, code) => {
    expect(await (await serveSkills()).post('/v1/skills/run', body)).toMatchObject({
      status,
      body: { error: { code } },
    });
  });
});

test("a workspace holds any bytes, is one session's own, and has no way out", async () => {
  const { url, post } = await serve();
  const files = (id) => `${url}/v1/sessions/${encodeURIComponent(id)}/files`;
  const put = (path, body) =>
    fetch(`${files('会话 1')}/${path}`, {
      method: 'PUT',
      body,
      headers: { 'content-type': 'application/json' },
    });
  const bytes = new Uint8Array([0, 255, 10, 13]);
  await put('a/b.bin', bytes);
  await put('note.txt', 'not { json');
  expect(new Uint8Array(await (await fetch(`${files('会话 1')}/a/b.bin`)).arrayBuffer())).toEqual(bytes);
  expect((await fetch(`${files('other')}/a/b.bin`)).status).toBe(404);
  expect([(await put('..%2Fescape', 'x')).status, (await put('a', 'x')).status]).toEqual([400, 409]);

  const read = (id) =>
    post(
      '/v1/skills/run',
      { skill: 'read-file', arguments: { path: 'note.txt' } },
      { 'x-session-id': Buffer.from(id).toString('latin1') },
    );
  expect(JSON.stringify(await read('会话 1'))).toContain('not { json');
  expect((await read('other')).status).toBe(422);
});

test('a request whose body stalls is refused after server.timeout_seconds', async () => {
  const { url } = await (await startAgent({ env: { HERMES_SERVER_TIMEOUT_SECONDS: '0.2' } })).serve();
  const headers = { 'content-type': 'application/json', 'content-length': '100' };
  const stalled = request(`${url}/v1/skills/run`, { method: 'POST', headers }).on('error', () => {});
  stalled.write('{');
  const [response] = await once(stalled, 'response');
  expect(response.statusCode).toBe(408);
  expect(await json(response)).toMatchObject({ error: { code: 'timeout' } });
}, 25_000);

test('the probes and metrics answer', async () => {
  const { url, post } = await serve();
  await post('/v1/skills/run', { skill: 'current-time' });
  expect([(await fetch(`${url}/healthz`)).status, (await fetch(`${url}/readyz`)).status]).toEqual([200, 200]);
  expect(await (await fetch(`${url}/metrics`)).text()).toContain('hermes_skill_calls_total{tier="store"} 1');
});

test('the OpenAPI document describes every route, from its schemas', async () => {
  const { url } = await serve({ env: { HERMES_ADMIN_KEY: 'a-long-first-admin-secret' } });
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      method: method.toUpperCase(),
      path,
      ...operation,
    })),
  );
  expect(operations.filter(({ summary }) => !summary).map(({ method, path }) => `${method} ${path}`)).toEqual(
    [],
  );
  const { schema } = paths['/v1/chat/completions'].post.requestBody.content['application/json'];
  expect(schema).toMatchObject({ required: ['messages'], properties: { messages: { minItems: 1 } } });
  expect(paths['/v1/sessions/{id}/files/{path}'].put.parameters).toMatchObject([
    { name: 'id' },
    { name: 'path' },
  ]);
  for (const { method, path, security } of operations) {
    const { status } = await fetch(url + path.replace(/\{\w+\}/g, 'x'), { method });
    expect([method, path, status === 401]).toEqual([method, path, security === undefined]);
  }
});

describe('identity', () => {
  test('with no keys, a web page on another origin is refused', async () => {
    const { post } = await serve();
    expect(
      (await post('/v1/skills/run', { skill: 'current-time' }, { origin: 'https://example.org' })).status,
    ).toBe(403);
  });

  test('off loopback, the gateway refuses to start without a key', async () => {
    // A name that cannot be bound, so that nothing listens even if the guard were to fail.
    const { code, stderr } = await hsr(scratchFolder(), ['serve', '--host', 'not a host']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('without authentication')]);
  });

  test('the first admin key makes others, which work remotely until revoked', async () => {
    const admin = 'a-long-first-admin-secret';
    const { url } = await serve({ env: { HERMES_ADMIN_KEY: admin } });
    const as = (key, ...args) => hsr(scratchFolder(), [...args, '--url', url], { HERMES_API_KEY: key });
    const made = JSON.parse(
      (await as(admin, 'keys', 'create', '--user', 'ada', '--team', 'maths', '--json')).stdout,
    );
    expect((await fetch(`${url}/v1/skills`)).status).toBe(401);
    expect((await as(made.key, 'ask', 'what is 6*7')).stdout).toContain('42');
    expect((await as(made.key, 'keys', 'list')).stderr).toContain('You need the role "admin"');
    expect((await as(admin, 'keys', 'list')).stdout).toMatch(/maths +ada/);
    await as(admin, 'keys', 'revoke', made.id);
    expect(await as(made.key, 'skills', 'list')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('revoked'),
    });
  });
});
