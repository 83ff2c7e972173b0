import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { create } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { CallerSchema, PlannerService } from '@hermes/proto';
import { createClient, served } from '@hermes/rpc';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { demandToken, homeOf, Pool, readTls, serveGrpc } from './index.js';

const TOKEN = 'a-token-of-some-length';
const caller = create(CallerSchema, { team: 't', user: '用户' });
const exec = promisify(execFile);

async function server(handlers, options = {}) {
  const services = [served(PlannerService, handlers)];
  const started = await serveGrpc({
    host: '127.0.0.1',
    port: 0,
    services,
    callerOf: demandToken(TOKEN),
    maxCalls: 10,
    ...options,
  });
  onTestFinished(() => started.close());
  started.setServing(true);
  return started;
}

function connect(servers, options = {}) {
  const places = servers.map(({ port }) => `127.0.0.1:${port}`);
  const pool = new Pool({ name: 'planner', places, token: TOKEN, ...options });
  onTestFinished(() => pool.close());
  return { pool, client: createClient(PlannerService, (...args) => pool.call(...args)) };
}

const answering = (name) => ({ runSkill: async () => ({ resultJson: name }) });
const askWho = async (client) => (await client.runSkill({}, { caller })).resultJson;

test('a stream carries its caller, its messages, and then its error with the details', async () => {
  const { client } = connect([
    await server({
      async *runTurn(_request, call) {
        for (const value of [call.caller.user, 'two']) yield { event: { case: 'text', value } };
        throw new HermesError('approval_required', '需要 approval', { details: { approval_id: '7' } });
      },
    }),
  ]);
  const texts = [];
  const reading = async () => {
    for await (const { event } of client.runTurn({}, { caller })) texts.push(event.value);
  };
  await expect(reading()).rejects.toMatchObject({
    code: 'approval_required',
    message: '需要 approval',
    details: { approval_id: '7' },
  });
  expect(texts).toEqual(['用户', 'two']);
});

test('cancellation and the deadline reach the handler', async () => {
  const [seen, controller] = [new EventTarget(), new AbortController()];
  let deadline;
  const { client } = connect([
    await server({
      async runSkill(_request, call) {
        deadline = call.deadline;
        controller.abort();
        await once(call.signal, 'abort');
        seen.dispatchEvent(new Event('abort'));
        return {};
      },
    }),
  ]);
  const aborted = once(seen, 'abort');
  const call = client.runSkill({}, { caller, signal: controller.signal, timeoutMs: 3_600_000 });
  await expect(call).rejects.toMatchObject({ code: 'cancelled' });
  await aborted;
  expect(deadline).toBeGreaterThan(Date.now() + 3_000_000);
});

test('reaching the port is not enough to make a call', async () => {
  let ran = false;
  const { client } = connect([await server({ runSkill: async () => ((ran = true), {}) })], {
    token: 'another-token-altogether',
  });
  await expect(askWho(client)).rejects.toThrow('service token');
  expect(ran).toBe(false);
});

test('a replica that is full or draining is passed over, and a draining one finishes its call', async () => {
  const gate = new EventTarget();
  const slow = await server(
    {
      runSkill: async () => (
        gate.dispatchEvent(new Event('in')),
        await once(gate, 'go'),
        { resultJson: 'slow' }
      ),
    },
    { maxCalls: 1 },
  );
  const alone = connect([slow]).client;
  const [entered, first] = [once(gate, 'in'), askWho(alone)];
  await entered;
  await expect(askWho(alone)).rejects.toMatchObject({ code: 'overloaded', retryAfterSeconds: 1 });

  const { pool, client } = connect([slow, await server(answering('other'))]);
  await expect.poll(() => pool.serving.length, { timeout: 20_000 }).toBe(2);
  for (let i = 0; i < 8; i++) expect(await askWho(client)).toBe('other');
  const drained = slow.drain(60_000);
  gate.dispatchEvent(new Event('go'));
  expect(await first).toBe('slow');
  await drained;
});

test('a replica that dies during a call leaves its outcome unknown', async () => {
  const dying = await server({ runSkill: () => (void dying.close(), new Promise(() => {})) });
  await expect(askWho(connect([dying]).client)).rejects.toMatchObject({ code: 'unavailable' });
});

test('a replica that appears in DNS gets calls', async () => {
  const { port } = await server(answering('first'));
  await server(answering('second'), { host: '127.0.0.2', port });
  const records = ['127.0.0.1'];
  const { client } = connect([], { places: [`planners.test:${port}`], resolve: async () => records });
  expect(await askWho(client)).toBe('first');
  records.push('127.0.0.2');
  await expect.poll(() => askWho(client), { timeout: 20_000 }).toBe('second');
});

test('a new replica takes only its share of the keys, and a busy one sheds its own', () => {
  const replicas = ['a', 'b', 'c', 'd'].map((target) => ({ target, load: 0 }));
  const keys = Array.from({ length: 1000 }, (_, i) => `skill-${i}`);
  const moved = keys.filter((key) => homeOf(key, replicas) !== homeOf(key, replicas.slice(0, 3)));
  expect(moved.every((key) => homeOf(key, replicas).target === 'd')).toBe(true);
  expect(moved.length).toBeCloseTo(250, -2);

  for (let i = 0; i < 100; i++) homeOf('hot', replicas).load++;
  expect(Math.max(...replicas.map(({ load }) => load))).toBeLessThanOrEqual(32);
});

test('another gRPC client finds the methods by reflection, and calls a unary one', async () => {
  const { port } = await server(answering('hello'));
  const curl = (...args) =>
    exec('npx', ['buf', 'curl', '--protocol', 'grpc', '--http2-prior-knowledge', ...args]);
  const url = `http://127.0.0.1:${port}`;
  expect((await curl('--list-methods', url)).stdout).toContain('hermes.v1.PlannerService/RunTurn');
  const headers = ['-H', `authorization: Bearer ${TOKEN}`, '-H', 'hermes-caller-bin: CgF0'];
  expect((await curl(...headers, `${url}/hermes.v1.PlannerService/RunSkill`)).stdout).toContain('hello');
});

test('with TLS, only a peer that the authority has signed is served', async () => {
  async function identity(name) {
    const [cert, key] = ['cert', 'key'].map((file) => join(scratchFolder(), file));
    const ec = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-days', '1'];
    await exec('openssl', [
      'req',
      '-x509',
      ...ec,
      '-subj',
      `/CN=${name}`,
      '-addext',
      'subjectAltName=DNS:planners.test',
      '-keyout',
      key,
      '-out',
      cert,
    ]);
    return readTls({ ca: cert, cert, key });
  }
  const [ours, theirs] = [await identity('ours'), await identity('theirs')];
  const { port } = await server(answering('hello'), { tls: ours });
  const as = (tls) =>
    connect([], { places: [`planners.test:${port}`], resolve: async () => ['127.0.0.1'], tls }).client;
  expect(await askWho(as(ours))).toBe('hello');
  await expect(askWho(as({ ...theirs, ca: ours.ca }))).rejects.toThrow('No planner is ready');
});
