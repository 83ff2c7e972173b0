import { create } from '@bufbuild/protobuf';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { ApprovalService, CallerSchema } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { runSkill, type Move, type SeenRequest } from '@hermes/scripted-model';
import { describe, expect, it, vi } from 'vitest';
import { batchUser, callsTo, startEndpoint } from './batch-harness.js';
import { scripted, startAgent } from './harness.js';

const NO_INNER_RETRIES = { HERMES_AGENT_MAX_RETRIES: '0' };
const refuse =
  (status: number): Move =>
  (response) =>
    void response.writeHead(status).end('{}');
/** Calls the skill that the prompt ends with, and then repeats what it was told. */
const callThenTell = ({ messages }: SeenRequest): Move => {
  const { role, content } = messages.at(-1) ?? {};
  return role === 'tool'
    ? `Told ${content}`
    : runSkill(/use the (\w+) skill/.exec(content ?? '')?.[1] ?? '', { n: 1 });
};
const statuses = (results: { status: string }[]): string[] => results.map(({ status }) => status);

function gate(): { opened: Promise<number>; open(): void } {
  let open = (): void => {};
  return { opened: new Promise((resolve) => (open = () => resolve(200))), open: () => open() };
}

describe('a batch', () => {
  it('gives one result for each prompt, OpenAI line and skill call, and keeps the cause of a failure', async () => {
    const { skills } = await startEndpoint(({ n }) => (n === 2 ? 400 : 200));
    const model = await scripted(() => 'Paris.');
    const user = batchUser(await startAgent({ skills, env: model.env }));
    const body = { model: 'm', messages: [{ role: 'user', content: 'Capital of France?' }] };
    const id = await user.submit([
      { id: 7, prompt: 'Capital of France?' },
      { custom_id: 'o', method: 'POST', url: '/v1/chat/completions', body },
      { skill: 'read', arguments: { n: 1 } },
      { skill: 'read', arguments: { n: 2 } },
      { skill: 'read', arguments: { n: 'x' } },
      { skill: 'nowhere' },
    ]);
    expect(await user.results(id)).toMatchObject([
      { line: 1, custom_id: '7', status: 'succeeded', result: 'Paris.' },
      {
        custom_id: 'o',
        error: null,
        response: { status_code: 200, body: { model: 'm', choices: [{ message: { content: 'Paris.' } }] } },
      },
      { status: 'succeeded', result: { n: 1 } },
      {
        status: 'failed',
        attempts: 1,
        error: { code: 'skill_failed', message: expect.stringContaining('400') },
      },
      { status: 'failed', error: { code: 'invalid_arguments' } },
      { status: 'failed', error: { code: 'not_found' } },
    ]);
  });

  it("turns a row's cells into the skill's own names and types, and will not guess at 1,234", async () => {
    const user = batchUser(await startAgent(await startEndpoint()));
    const csv = 'N;Full Name;tags\n1,5;007;"[""a""]"\n1,234;;\n2.5;;x, y\n1.200;;\n';
    expect(await user.results(await user.submit(csv, { skill: 'read' }))).toMatchObject([
      { result: { n: 1.5, full_name: '007', tags: ['a'] } },
      { error: { message: expect.stringContaining('1234 or 1.2340') } },
      { result: { n: 2.5, tags: ['x', 'y'] } },
      { error: { message: expect.stringContaining('two ways') } },
    ]);
  });

  it('waits out an outage of a skill or the model, but not a refusal', async () => {
    const { skills } = await startEndpoint((_, calls) => (calls.length === 1 ? 503 : 200));
    const model = await scripted((request) => {
      if (JSON.stringify(request.messages).includes('forbidden words')) return refuse(400);
      return model.requests.length === 1 ? refuse(503) : callThenTell(request);
    });
    const user = batchUser(
      await startAgent({ skills, env: { ...model.env, ...NO_INNER_RETRIES, HERMES_BATCH_CONCURRENCY: '1' } }),
    );
    const id = await user.submit([{ prompt: 'use the read skill' }, { prompt: 'forbidden words' }]);
    expect(await user.results(id)).toMatchObject([
      { status: 'succeeded', attempts: 3, result: expect.stringContaining('"n":1') },
      { status: 'failed', attempts: 1, error: { code: 'model_failed' } },
    ]);
  });

  it('gives up on an outage after batch.retry_seconds', async () => {
    const { skills } = await startEndpoint(() => 503);
    const user = batchUser(
      await startAgent({ skills, env: { ...NO_INNER_RETRIES, HERMES_BATCH_RETRY_SECONDS: '0.1' } }),
    );
    const results = await user.results(await user.submit(callsTo('read', 1)));
    expect(results).toMatchObject([{ status: 'failed', attempts: 2, error: { code: 'unavailable' } }]);
  });

  it('repeats a write that is in doubt only when told to, and a failed one on retry', async () => {
    const { skills, calls } = await startEndpoint(({ n }, all) =>
      all.length > 3 ? 200 : ([200, 400, 504][n as number] as number),
    );
    const user = batchUser(await startAgent({ skills }));
    const id = await user.submit(callsTo('write', 3));
    expect(statuses(await user.results(id))).toEqual(['succeeded', 'failed', 'unknown']);
    await user.batches.retryBatch({ id }, user.call);
    expect(statuses(await user.results(id))).toEqual(['succeeded', 'succeeded', 'unknown']);
    await user.batches.retryBatch({ id, unknown: true }, user.call);
    expect(statuses(await user.results(id))).toEqual(['succeeded', 'succeeded', 'succeeded']);
    expect(calls.slice(3)).toEqual([{ n: 1 }, { n: 2 }]);
  });

  it('resumes a prompt whose model failed after a write, without writing again', async () => {
    const { skills, calls } = await startEndpoint();
    const model = await scripted((request) =>
      model.requests.length === 2 ? refuse(503) : callThenTell(request),
    );
    const env = { ...model.env, ...NO_INNER_RETRIES, HERMES_SECURITY_AUTO_APPROVE: '*' };
    const user = batchUser(await startAgent({ skills, env }));
    const results = await user.results(await user.submit([{ prompt: 'use the write skill' }]));
    expect(results).toMatchObject([{ status: 'succeeded', attempts: 2 }]);
    expect(calls).toHaveLength(1);
  });

  it('holds calls and prompts for approval, and runs the rest meanwhile', async () => {
    const { skills, calls } = await startEndpoint();
    const agent = await startAgent({ skills, env: (await scripted(callThenTell)).env });
    const [user, approvals] = [batchUser(agent), createClient(ApprovalService, agent.transport)];
    const id = await user.submit([
      ...callsTo('destructive', 2),
      { prompt: 'use the destructive skill' },
      { skill: 'read' },
    ]);
    await user.until(id, ({ counts }) => counts.awaiting_approval === 3 && counts.succeeded === 1);
    expect(calls).toEqual([{}]);
    const { approvals: waiting } = await approvals.listApprovals({ batchId: id }, user.call);
    const denied = waiting.filter(({ argumentsJson }) => argumentsJson.includes('0')).map((each) => each.id);
    await approvals.decide({ ids: denied, approve: false }, user.call);
    await approvals.decide({ batchId: id, approve: true }, user.call);
    expect(statuses(await user.results(id))).toEqual(['failed', 'succeeded', 'succeeded', 'succeeded']);
    expect(calls).toEqual([{}, { n: 1 }, { n: 1 }]);
  });

  it('lets running items finish when it is cancelled, and takes up the rest on retry', async () => {
    const { opened, open } = gate();
    const { skills, calls } = await startEndpoint(() => opened);
    const user = batchUser(await startAgent({ skills, env: { HERMES_BATCH_CONCURRENCY: '1' } }));
    const id = await user.submit(callsTo('write', 3));
    await vi.waitUntil(() => calls.length, 20_000);
    expect((await user.batches.cancelBatch({ id }, user.call)).batch?.status).toBe('cancelling');
    open();
    expect(statuses(await user.results(id))).toEqual(['succeeded', 'cancelled', 'cancelled']);
    await user.batches.retryBatch({ id }, user.call);
    await user.results(id);
    expect(calls).toEqual([{ n: 0 }, { n: 1 }, { n: 2 }]);
  });

  it('hands back a read that outlasts the drain, marks such a write unknown, and resumes after a restart', async () => {
    const { skills, calls } = await startEndpoint((_, all) => (all.length <= 2 ? gate().opened : 200));
    const env = { HERMES_BATCH_CONCURRENCY: '2', HERMES_CLUSTER_DRAIN_SECONDS: '0.1' };
    const first = await startAgent({ skills, env });
    const id = await batchUser(first).submit([{ skill: 'read' }, ...callsTo('write', 2)]);
    await vi.waitUntil(() => calls.length === 2, 20_000);
    await first.close();
    const user = batchUser(await startAgent({ skills, dataDir: first.dataDir }));
    expect(statuses(await user.results(id))).toEqual(['succeeded', 'unknown', 'succeeded']);
    expect(calls.filter(({ n }) => n === 0)).toHaveLength(1);
  });

  it('belongs to its owner, and stops when their key is revoked', async () => {
    const { opened, open } = gate();
    const { skills, calls } = await startEndpoint(() => opened);
    const agent = await startAgent({ skills, env: { HERMES_BATCH_CONCURRENCY: '1' } });
    const { key } = await agent.keys.createKey(
      { caller: { team: 'a', user: 'ann' } },
      { caller: LOCAL_ADMIN },
    );
    const ann = batchUser(agent, create(CallerSchema, { team: 'a', user: 'ann', keyId: key?.id }));
    const bob = batchUser(agent, create(CallerSchema, { team: 'a', user: 'bob' }));
    const id = await ann.submit(callsTo('read', 1));
    const { batches, call } = bob;
    for (const act of [
      batches.getBatch,
      batches.cancelBatch,
      batches.retryBatch,
      batches.addItems,
      batches.startBatch,
    ])
      await expect(act({ id }, call)).rejects.toMatchObject({ code: 'not_found' });
    expect((await batches.listBatches({}, call)).batches).toEqual([]);
    await expect(batches.listBatches({ all: true }, call)).rejects.toMatchObject({ code: 'forbidden' });
    await vi.waitUntil(() => calls.length, 20_000);
    await agent.keys.revokeKey({ id: key?.id }, { caller: LOCAL_ADMIN });
    open();
    await expect(batchUser(agent).results(id)).rejects.toMatchObject({ code: 'not_found' });
    await vi.waitUntil(
      async () =>
        (await ann.results(await ann.submit(callsTo('read', 1))))[0]?.error?.code === 'unauthenticated',
      20_000,
    );
  });

  it('is submitted, read as CSV and scheduled over HTTP', async () => {
    const { url } = await (await startAgent(await startEndpoint())).serve();
    const post = (path: string, body?: string): Promise<Response> =>
      fetch(`${url}/v1/batches${path}`, { method: 'POST', body, headers: { 'content-type': 'text/csv' } });
    const get = async (path: string): Promise<unknown> => (await fetch(`${url}/v1/batches${path}`)).json();
    const csv = 'custom_id,skill,n\n=1+1,read,1\nb,,2\n';
    const refused = await post('', csv);
    expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining('line 3')]);
    expect(await get('')).toMatchObject({ data: [] });

    const { id } = (await (await post('?keep_going=true', csv)).json()) as { id: string };
    await expect
      .poll(() => get(`/${id}`), { timeout: 20_000 })
      .toMatchObject({ status: 'completed', total: 2 });
    expect((await (await fetch(`${url}/v1/batches/${id}/results?format=csv`)).text()).split('\r\n')).toEqual([
      'line,custom_id,status,result,error_code,error,attempts',
      `2,'=1+1,succeeded,"{""n"":1}",,,1`,
      '3,b,failed,,invalid_request,line 3: it has neither a prompt nor a skill,1',
      '',
    ]);
    expect((await fetch(`${url}/v1/batches/none/results`)).status).toBe(404);

    const schedule = (await (await post('?skill=read&cron=0+9+1+1+*', 'n\n1')).json()) as { id: string };
    expect(await get('?schedules=true')).toMatchObject({
      data: [{ next_run_at: expect.stringContaining('-01-01T09:00') }],
    });
    await post(`/${schedule.id}/cancel`);
    expect(await get('?schedules=true')).toMatchObject({ data: [] });
    expect((await post('?skill=read&cron=0+9', 'n\n1')).status).toBe(400);
  });
});
