import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { StatsService, StoreService } from '@hermes/proto';
import { createClient, httpTransport } from '@hermes/rpc';
import { runSkill } from '@hermes/scripted-model';
import { newTraceId } from '@hermes/telemetry';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDoor } from './door.js';
import { hsr, nodeSkill, scripted, startAgent } from './harness.js';
import { packedSkill } from './monitoring.js';

const PARENT = '00f067aa0ba902b7';
const chat = (content) => ({ model: 'hermes', messages: [{ role: 'user', content }] });
const traceOf = (agent, traceId, caller = LOCAL_ADMIN) =>
  createClient(StatsService, agent.transport).getTrace({ traceId, prompts: true }, { caller });
const whoami = () => scratchFolder(nodeSkill('whoami', '(args, context) => context.trace_id'));
const callsWhoami = ({ messages }) =>
  messages.at(-1).role === 'tool' ? messages.at(-1).content : runSkill('whoami', {});

function refuseAsTooLong(response) {
  const error = { message: 'The maximum context length is 100 tokens.', code: 'context_length_exceeded' };
  response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
}

test("a client's traceparent reaches the handler, and the trace has each stage under its parent", async () => {
  const { env } = await scripted(callsWhoami);
  const door = await openDoor({ skills: [whoami()], env: { ...env, HERMES_MEMORY_LAYER_PREWARM: 'false' } });
  const id = newTraceId();
  const { headers, body } = await door.as()('/v1/chat/completions', chat('who am I?'), {
    traceparent: `00-${id}-${PARENT}-01`,
  });
  expect(headers.get('x-trace-id')).toBe(id);
  expect(body.choices[0].message.content).toContain(id);

  const { stages, prompts } = await traceOf(door, id);
  const nameOf = (stageId) => stages.find((stage) => stage.id === stageId)?.name ?? stageId;
  expect(stages.map(({ name, parentId }) => `${nameOf(parentId)} > ${name}`)).toEqual([
    `${PARENT} > request`,
    'request > turn',
    ...['open_session', 'recall', 'route', 'model', 'skill'].map((name) => `turn > ${name}`),
    'skill > execute',
    'execute > load',
    'execute > start_sandbox',
    'turn > model',
    'turn > save_session',
  ]);
  expect(stages[6]).toMatchObject({ app: 'planner', attributes: { skill: 'whoami', tier: 'store' } });
  expect(stages[1].milliseconds).toBeGreaterThan(stages[6].milliseconds);
  expect(prompts).toEqual({});
  expect(JSON.stringify(stages)).not.toContain('who am I');
});

test('a malformed id is replaced, and refusals and streams have the header too', async () => {
  const door = await openDoor();
  const id = newTraceId();
  for (const traceparent of [
    'x',
    `00-${'0'.repeat(32)}-${PARENT}-01`,
    `ff-${id}-${PARENT}-01`,
    `00-${id}-${PARENT}-01-x`,
  ]) {
    const { headers } = await door.as()('/v1/nowhere', undefined, { traceparent, 'x-trace-id': "'; --" });
    expect(headers.get('x-trace-id')).toMatch(new RegExp(`^(?!0{32}|${id})[0-9a-f]{32}$`));
  }
  const response = await fetch(`${door.url}/v1/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ ...chat('what time is it in Tokyo?'), stream: true }),
  });
  await response.text();
  const { stages } = await traceOf(door, response.headers.get('x-trace-id'));
  expect(stages.map(({ name }) => name)).toEqual(expect.arrayContaining(['request', 'turn', 'execute']));
  await expect(traceOf(door, 'nonsense')).rejects.toMatchObject({ code: 'invalid_request' });
});

test("a trace is its owner's: others who send its id see only their own part, and an admin sees no prompt", async () => {
  const secret = 'hunter2-hunter2-1234';
  const { env } = await scripted(() => 'Noted.');
  const agent = await startAgent({
    env: { ...env, HERMES_TRACING_KEEP_PROMPTS: 'true', SOME_TOKEN: secret },
  });
  const traceId = newTraceId();
  const [ann, bob] = ['ann', 'bob'].map((user) => ({ ...LOCAL_ADMIN, user, roles: [], traceId }));
  await agent.ask(`a private matter, and ${secret}`, { caller: ann });
  await expect(traceOf(agent, traceId, bob)).rejects.toMatchObject({ code: 'not_found' });
  await agent.ask('hello there', { caller: bob });

  const turnsIn = ({ stages }) => stages.filter(({ name }) => name === 'turn').length;
  const [ofAnn, ofBob, ofAdmin] = await Promise.all(
    [ann, bob, LOCAL_ADMIN].map((who) => traceOf(agent, traceId, who)),
  );
  expect([ofAnn, ofBob, ofAdmin].map(turnsIn)).toEqual([1, 1, 2]);
  expect(Object.values(ofAnn.prompts).join()).toContain('a private matter, and [redacted]');
  expect(JSON.stringify(ofBob)).not.toContain('private matter');
  expect(ofAdmin.prompts).toEqual({});
  const stats = createClient(StatsService, agent.transport);
  for (const method of [stats.getStats, stats.getAdvice])
    await expect(method({}, { caller: ann })).rejects.toMatchObject({ code: 'forbidden' });
});

test("a batch's items and a publish's index job are in the trace of the request", async () => {
  const door = await openDoor();
  const lines =
    '{"skill":"calculator","arguments":{"expression":"1+1"}}\n{"prompt":"what time is it in Tokyo?"}';
  const { headers } = await door.as()('/v1/batches', lines);
  const namesIn = async (id) => (await traceOf(door, id)).stages.map(({ name }) => name);
  await expect
    .poll(() => namesIn(headers.get('x-trace-id')), { timeout: 20_000 })
    .toEqual(expect.arrayContaining(['request', 'call', 'turn']));

  const traceId = newTraceId();
  const caller = { ...LOCAL_ADMIN, traceId };
  const remote = createClient(StoreService, httpTransport(door.url, undefined));
  await remote.publishSkills({ packages: [packedSkill('merger-plan')] }, { caller });
  expect(await namesIn(traceId)).toEqual(['request', 'index']);
});

test('traces expire', async () => {
  const dataDir = scratchFolder();
  const caller = { ...LOCAL_ADMIN, traceId: newTraceId() };
  const first = await startAgent({ dataDir });
  await first.run('calculator', { expression: '1+1' }, caller);
  await first.close();
  const second = await startAgent({ dataDir });
  expect((await traceOf(second, caller.traceId)).stages[0].name).toBe('call');

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 8 * 24 * 3600_000 });
  onTestFinished(() => void vi.useRealTimers());
  await expect(traceOf(second, caller.traceId)).rejects.toMatchObject({ code: 'not_found' });
  vi.useRealTimers();
  // It is deleted, and not merely hidden.
  await expect(traceOf(second, caller.traceId)).rejects.toMatchObject({ code: 'not_found' });
});

test('a collector gets the stages of all apps, with no prompt, and none that the client marked unsampled', async () => {
  const bodies = [];
  const collector = createServer((request, response) => {
    void buffer(request).then((body) => (request.url === '/v1/traces' && bodies.push(body), response.end()));
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void collector.close());
  const { env } = await scripted(callsWhoami);
  const HERMES_TRACING_OTLP_URL = `http://127.0.0.1:${collector.address().port}`;
  const door = await openDoor({
    skills: [whoami()],
    env: { ...env, HERMES_TRACING_OTLP_URL, HERMES_TRACING_KEEP_PROMPTS: 'true' },
  });
  const [sampled, unsampled] = [newTraceId(), newTraceId()];
  for (const traceparent of [`00-${sampled}-${PARENT}-01`, `00-${unsampled}-${PARENT}-00`])
    await door.as()('/v1/chat/completions', chat('a private matter'), { traceparent });
  const { stages } = await traceOf(door, sampled);
  await door.close();

  const sent = Buffer.concat(bodies);
  for (const { id } of stages) expect(sent.includes(Buffer.from(id, 'hex'))).toBe(true);
  for (const app of ['gateway', 'planner', 'skill-executor'])
    expect(sent.includes(`hermes-${app}`)).toBe(true);
  expect(sent.includes(Buffer.from(sampled, 'hex'))).toBe(true);
  expect(sent.includes(Buffer.from(unsampled, 'hex'))).toBe(false);
  expect(sent.includes('private matter')).toBe(false);
});

test("hsr prints a turn's id, logs under it, and shows its stages in a later command", async () => {
  const folder = scratchFolder();
  const { env } = await scripted(() => refuseAsTooLong);
  const logs = join(folder, 'logs');
  const { stderr } = await hsr(folder, ['ask', 'word '.repeat(2000)], {
    ...env,
    HERMES_LOGGING_PATH: join(logs, 'hsr.log'),
  });
  const [, id] = /trace (\w{32})/.exec(stderr);
  const lines = readFileSync(join(logs, readdirSync(logs)[0]), 'utf8')
    .trim()
    .split('\n')
    .map(JSON.parse);
  expect(lines).toContainEqual(
    expect.objectContaining({ trace_id: id, msg: expect.stringContaining('too long') }),
  );
  expect((await hsr(folder, ['trace', id])).stdout).toMatch(
    /^turn +planner +0\.0 +\d.*\n(.*\n)*· model .*failed=/m,
  );
});
