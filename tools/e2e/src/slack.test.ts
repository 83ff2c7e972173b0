import { createHmac } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { runSkill } from '@hermes/scripted-model';
import { haveServer, startPostgres } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { nodeSkill, scripted, startAgent } from './harness.js';

const SECRET = 'a-signing-secret';

/** Stands in for Slack's Web API. */
async function mockSlack() {
  const calls = [];
  const heard = new EventEmitter();
  const server = createServer((request, response) => {
    void readText(request).then((body) => {
      calls.push({ method: request.url.slice(1), body, ...Object.fromEntries(new URLSearchParams(body)) });
      const reply = { ok: true, file_id: 'F1', upload_url: `${url}upload` };
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
      heard.emit('call');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/`;
  let read = 0;
  async function next() {
    while (calls.length <= read) await once(heard, 'call');
    return calls[read++];
  }
  const env = {
    HERMES_CHANNELS_SLACK_API_URL: url,
    HERMES_SLACK_BOT_TOKEN: 'xoxb-test',
    HERMES_SLACK_SIGNING_SECRET: SECRET,
  };
  return { calls, next, env };
}

async function gateway(options) {
  const agent = await startAgent(options);
  const { url } = await agent.serve();
  function send(payload, { secret = SECRET, age = 0 } = {}) {
    const form = payload.type === 'block_actions';
    const body = form
      ? String(new URLSearchParams({ payload: JSON.stringify(payload) }))
      : JSON.stringify(payload);
    const time = String(Math.floor(Date.now() / 1000) - age);
    const headers = {
      'content-type': form ? 'application/x-www-form-urlencoded' : 'application/json',
      'x-slack-request-timestamp': time,
      'x-slack-signature': `v0=${createHmac('sha256', secret).update(`v0:${time}:${body}`).digest('hex')}`,
    };
    return fetch(`${url}/v1/channels/slack`, { method: 'POST', headers, body });
  }
  return { ...agent, send };
}

let clock = 0;
const mention = (text, fields = {}) => ({
  type: 'event_callback',
  team_id: 'T1',
  event: {
    type: 'app_mention',
    channel: 'C1',
    user: 'U1',
    text: `<@UBOT> ${text}`,
    ts: `${++clock}.0`,
    ...fields,
  },
});
const click = (question, label, user = 'U1') => ({
  type: 'block_actions',
  user: { id: user },
  channel: { id: question.channel },
  message: { ts: '0.5', thread_ts: question.thread_ts },
  actions: [
    {
      ...JSON.parse(question.blocks)[0].elements.find(({ text }) => text.text === label),
      action_ts: `${++clock}.0`,
    },
  ],
});

test('only a fresh, signed request is taken', async () => {
  const { send } = await gateway({ env: (await mockSlack()).env });
  const handshake = { type: 'url_verification', challenge: 'abc' };
  expect(await (await send(handshake)).json()).toEqual({ challenge: 'abc' });
  expect((await send(handshake, { secret: 'another' })).status).toBe(401);
  expect((await send(handshake, { age: 600 })).status).toBe(401);
});

test('a thread is a session, and text stays text both ways', async () => {
  const [slack, model] = [await mockSlack(), await scripted(['Hi <!channel> & all.', 'Ada.', 'No idea.'])];
  const { send } = await gateway({ env: { ...slack.env, ...model.env } });
  const opening = mention('I am Ada &lt;3, of <http://ada.example|ada.example>');
  await send(opening);
  expect(await slack.next()).toMatchObject({
    channel: 'C1',
    thread_ts: opening.event.ts,
    text: 'Hi &lt;!channel&gt; &amp; all.',
  });
  for (const fields of [{ thread_ts: opening.event.ts }, { type: 'message', channel_type: 'im' }]) {
    await send(mention('who am I?', fields));
    await slack.next();
  }
  const knew = model.requests.map(({ messages }) =>
    JSON.stringify(messages).includes('I am Ada <3, of http://ada.example'),
  );
  expect(knew).toEqual([true, true, false]);
});

async function answersOnce({ env, dataDir }) {
  const slack = await mockSlack();
  const options = { env: { ...slack.env, ...env }, dataDir };
  const gateways = [await gateway(options), await gateway(options)];
  const event = mention('what is 6*7');
  const ignored = [
    mention('what is 1+1', { bot_id: 'B1' }),
    mention('what is 1+1', { subtype: 'message_changed' }),
    { ...mention('what is 1+1', { user_team: 'T2' }), is_ext_shared_channel: true },
  ];
  const replies = await Promise.all(
    [event, event, ...ignored].flatMap((one) => gateways.map(({ send }) => send(one))),
  );
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200]));
  await slack.next();
  for (const { close } of gateways) await close();
  expect(slack.calls).toMatchObject([{ text: expect.stringContaining('42') }]);
}

test('two gateways answer a redelivered event once, and bots, edits and outsiders not at all', () =>
  answersOnce({ dataDir: scratchFolder() }));

suiteThatNeeds({ PostgreSQL: haveServer('postgres') }, 'with no shared disk', () => {
  test('a redelivered event is still answered once', async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    await answersOnce({ env: { HERMES_DATABASE_URL: server.url } });
  });
});

test('buttons decide their own question, once, and only for the person who asked', async () => {
  const slack = await mockSlack();
  const skill = nodeSkill('wipe', 'let n = 0; export default () => `wiped ${++n}`;', {
    effect: 'destructive',
    triggers: ['wipe it'],
  });
  const { send } = await gateway({ env: slack.env, skills: [scratchFolder(skill)] });
  const answerTo = async (payload) => (await send(payload), (await slack.next()).text);
  const ask = async () => {
    expect(await answerTo(mention('wipe it', { thread_ts: '0.1' }))).toContain('May I run wipe');
    return slack.next();
  };
  const first = await ask();
  expect(await answerTo(click(first, 'Approve', 'U2'))).toContain('someone else');
  expect(await answerTo(click(first, 'Approve'))).toBe('wiped 1');
  const second = await ask();
  expect(await answerTo(click(first, 'Approve'))).toContain('closed');
  expect(await answerTo(click(second, 'Deny'))).toContain('did not run');
});

test('a long answer is split, and the files made are uploaded to the thread', async () => {
  const long = 'A line of the answer.\n'.repeat(200);
  const [slack, model] = [
    await mockSlack(),
    await scripted([runSkill('write-file', { path: 'a.txt', content: 'MADE' }), long]),
  ];
  const { send } = await gateway({ env: { ...slack.env, ...model.env } });
  await send(mention('keep a note', { thread_ts: '0.2' }));
  expect((await slack.next()).text + (await slack.next()).text).toContain(long.trim());
  expect([await slack.next(), await slack.next(), await slack.next()]).toMatchObject([
    { filename: 'a.txt' },
    { body: expect.stringContaining('MADE') },
    { method: 'files.completeUploadExternal', thread_ts: '0.2' },
  ]);
});

test("a failure is told in the thread, without the model's address", async () => {
  const [slack, model] = [await mockSlack(), await scripted([])];
  await (await gateway({ env: { ...slack.env, ...model.env } })).send(mention('hello there'));
  expect((await slack.next()).text).toMatch(/^That failed \(model_failed, trace \w+\)/);
});
