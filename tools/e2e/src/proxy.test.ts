import { once } from 'node:events';
import { callTool } from '@hermes/scripted-model';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { scripted, startAgent } from './harness.js';

const tool = (name, description) => ({
  type: 'function',
  function: { name, description, strict: false, parameters: { type: 'object', properties: {} } },
});
const family = (subject) =>
  Array.from({ length: 40 }, (_, n) => tool(`${subject}_report_${n}`, `Report number ${n} on ${subject}.`));
const TOOLS = [
  ...['weather', 'payroll', 'shipping', 'cooking', 'tennis', 'poetry'].flatMap(family),
  tool('Book-Flight', 'Book a flight between two airports.'),
  tool('tune_piano', 'Tune a piano to concert pitch.'),
];
const user = (content) => ({ role: 'user', content });
const said = (content) => ({ role: 'assistant', content });
const namesIn = (request) => (request.tools ?? []).map((one) => one.function?.name);
const json =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
const whole = (message, usage) =>
  json({
    id: 'c1',
    object: 'chat.completion',
    choices: [
      {
        index: 0,
        message: { role: 'assistant', ...message },
        finish_reason: message.tool_calls ? 'tool_calls' : 'stop',
      },
    ],
    usage,
    vendor: 'kept',
  });

async function proxy(script) {
  const model = await scripted(script);
  const agent = await startAgent({ env: model.env });
  const { url } = await agent.serve();
  const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'unused', maxRetries: 0 });
  const { completions } = openai.chat;
  const send = (messages, fields = {}, options = {}) =>
    completions.create({ model: 'x', tools: TOOLS, messages, ...fields }, options);
  const reply = async (stream, messages) =>
    stream
      ? completions.stream({ model: 'x', tools: TOOLS, messages }).finalChatCompletion()
      : send(messages);
  return { seen: model.requests, send, reply, openai };
}

describe.each([false, true])('with stream: %s', (stream) => {
  test("the model gets few tools, and the client gets the model's call", async () => {
    const { seen, reply } = await proxy([callTool('Book-Flight', { to: 'Oslo' })]);
    const [choice] = (await reply(stream, [user('book me a flight to Oslo')])).choices;
    expect(choice).toMatchObject({
      finish_reason: 'tool_calls',
      message: {
        tool_calls: [{ id: 'call_1_0', function: { name: 'Book-Flight', arguments: '{"to":"Oslo"}' } }],
      },
    });
    expect(seen[0].tools.length).toBeLessThan(26);
    expect(seen[0].tools).toContainEqual(TOOLS.at(-2));
  });

  test('the model finds a tool that was left out, and the client sees no search', async () => {
    const { seen, reply } = await proxy([
      callTool('find_tools', { query: 'tune a piano' }),
      callTool('tune_piano', {}),
    ]);
    const { message } = (await reply(stream, [user('weather report please')])).choices[0];
    expect(message.tool_calls.map((call) => call.function.name)).toEqual(['tune_piano']);
    expect(namesIn(seen[0])).not.toContain('tune_piano');
    expect(namesIn(seen[1])).toContain('tune_piano');
    expect(seen[1].tools.slice(0, seen[0].tools.length)).toEqual(seen[0].tools);
  });

  test('a search beside a real call is dropped', async () => {
    const calls = [
      { name: 'find_tools', arguments: { query: 'piano' } },
      { name: 'Book-Flight', arguments: {} },
    ];
    const { reply } = await proxy([{ calls }]);
    const { message } = (await reply(stream, [user('book a flight')])).choices[0];
    expect(message.tool_calls).toMatchObject([{ function: { name: 'Book-Flight', arguments: '{}' } }]);
  });

  test("a whole reply keeps its fields, and its usage includes the search's", async () => {
    const search = { id: 's', type: 'function', function: { name: 'find_tools', arguments: 'not json' } };
    const { reply } = await proxy([
      whole({ content: null, tool_calls: [search] }, { prompt_tokens: 10, details: { cached: 1 } }),
      whole({ content: 'None fits.' }, { prompt_tokens: 15, details: { cached: 8 } }),
    ]);
    expect(await reply(stream, [user('hello')])).toMatchObject({
      vendor: 'kept',
      choices: [{ message: { content: 'None fits.' }, finish_reason: 'stop' }],
      usage: { prompt_tokens: 25, details: { cached: 9 } },
    });
  });

  test("a provider's refusal of the request is a 400 in its words", async () => {
    const { reply } = await proxy([json({ error: { message: 'seed is too odd' } }, 400)]);
    await expect(reply(stream, [user('hi')])).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('seed is too odd'),
    });
  });
});

const opens = (name, fields) => ({ ...fields, function: { name, arguments: '{"n"' } });
const goesOn = (n, fields) => ({ ...fields, function: { arguments: `:${n}}` } });

test.each([
  ['no index', [opens('tune_piano', { id: 'a' }), goesOn(1), opens('Book-Flight', { id: 'b' }), goesOn(2)]],
  [
    'no index or id',
    [opens('tune_piano'), goesOn(1), opens('find_tools'), goesOn(0), opens('Book-Flight'), goesOn(2)],
  ],
  [
    'one index',
    [
      opens('tune_piano', { index: 0, id: 'a' }),
      goesOn(1, { index: 0 }),
      opens('Book-Flight', { index: 0, id: 'b' }),
      goesOn(2, { index: 0 }),
    ],
  ],
  [
    'late names',
    [
      ...[0, 1, 2].map((index) => opens(undefined, { index, id: `c${index}` })),
      ...['find_tools', 'tune_piano', 'Book-Flight'].map((name, index) => ({
        index,
        function: { name, arguments: `:${index}}` },
      })),
    ],
  ],
])('streamed calls with %s reach the client as OpenAI would send them', async (_quirk, fragments) => {
  const { reply } = await proxy([{ deltas: fragments.map((fragment) => ({ tool_calls: [fragment] })) }]);
  expect((await reply(true, [user('hi')])).choices[0].message.tool_calls).toMatchObject([
    { type: 'function', function: { name: 'tune_piano', arguments: '{"n":1}' } },
    { type: 'function', function: { name: 'Book-Flight', arguments: '{"n":2}' } },
  ]);
});

test('a tool with odd parameters does not spoil its list', async () => {
  const { seen, send } = await proxy(['Done.']);
  const odd = [
    'text',
    [null],
    { properties: { a: null, b: { enum: 1, description: 2 } } },
    { properties: 3 },
  ].map((parameters, n) => ({
    type: 'function',
    function: { name: `odd_${n}`, description: null, parameters },
  }));
  await send([user('tune my piano')], { tools: [...odd, ...TOOLS] });
  expect(namesIn(seen[0])).toContain('tune_piano');
});

test('other fields pass through untouched, and headers report the saving', async () => {
  const { seen, send } = await proxy(['Hello.']);
  const messages = [
    { role: 'system', content: 'Be terse.' },
    { ...user([{ type: 'text', text: 'weather report' }]), name: 'ada' },
  ];
  const fields = { temperature: 1.3, seed: 7, parallel_tool_calls: false, vendor_knob: { a: 1 } };
  const { response } = await send(messages, {
    ...fields,
    tools: [...TOOLS, { type: 'web_search' }],
  }).withResponse();
  expect(seen[0]).toEqual({
    ...fields,
    messages,
    model: 'scripted',
    tools: expect.arrayContaining([{ type: 'web_search' }]),
  });
  expect(response.headers.get('x-tools-forwarded')).toBe(`${seen[0].tools.length - 1}/243`);
  expect(Number(response.headers.get('x-tokens-saved'))).toBeGreaterThan(5000);
});

test('a short list goes on whole', async () => {
  const { seen, send } = await proxy(['Hello.']);
  await send([user('hi')], { tools: TOOLS.slice(-5) });
  expect(seen[0].tools).toEqual(TOOLS.slice(-5));
});

test('tools that were chosen or used stay, and the search takes no name of theirs', async () => {
  const { seen, send } = await proxy(() => 'Done.');
  const named = (name) => ({ type: 'function', function: { name } });
  const call = { id: 'a', type: 'function', function: { name: 'tune_piano', arguments: '{}' } };
  const messages = [
    user('weather report'),
    { ...said(null), tool_calls: [call] },
    { role: 'tool', tool_call_id: 'a', content: 'ok' },
  ];
  await send(messages, { tool_choice: named('Book-Flight') });
  await send(messages, {
    tools: [...TOOLS, tool('find_tools', 'Look in the shed.')],
    tool_choice: { type: 'allowed_tools', allowed_tools: { mode: 'auto', tools: [named('find_tools')] } },
  });
  expect(namesIn(seen[0]).slice(-2)).toEqual(['tune_piano', 'Book-Flight']);
  expect(namesIn(seen[1]).filter((name) => name.startsWith('find_'))).toEqual(['find_tools_', 'find_tools']);
});

test('the set holds still until a message needs more, grows at its end, and is the same on another replica', async () => {
  const { seen, send } = await proxy(() => 'Done.');
  const messages = [];
  for (const text of [
    'weather report number 3',
    'thanks!',
    'weather report number 3 again',
    'book a flight between airports',
  ]) {
    await send([...messages, user(text)]);
    messages.push(user(text), said('Done.'));
  }
  const [first, second, third, fourth] = seen.map(namesIn);
  expect([second, third, fourth.slice(0, first.length)]).toEqual([first, first, first]);
  expect(fourth.slice(first.length)).toContain('Book-Flight');

  const other = await proxy(['Done.']);
  await other.send(messages.slice(0, -1));
  expect(namesIn(other.seen[0])).toEqual(fourth);
});

test("a long, wandering conversation stays under OpenAI's 128 tools", async () => {
  const { seen, send } = await proxy(['Done.']);
  const messages = TOOLS.filter((_, n) => n % 8 === 0).flatMap((one) => [
    user(`run ${one.function.name}`),
    said('Done.'),
  ]);
  await send([...messages, user('tune my piano')]);
  expect(seen[0].tools.length).toBeLessThan(100);
  expect(namesIn(seen[0])).toContain('tune_piano');
});

test('a model that only ever searches is stopped', async () => {
  const { seen, send } = await proxy(() => callTool('find_tools', { query: 'x' }));
  await expect(send([user('hi')])).rejects.toMatchObject({ status: 502 });
  expect(seen.map((request) => namesIn(request).includes('find_tools'))).toEqual([true, true, true, false]);
});

test('a client that goes away stops the model call', async () => {
  const stop = new AbortController();
  let hungUp;
  const { send } = await proxy([(response) => ((hungUp = once(response, 'close')), stop.abort())]);
  await expect(send([user('hi')], {}, { signal: stop.signal })).rejects.toThrow(/abort/);
  await hungUp;
});

test('a malformed tool is a 400 that says where', async () => {
  const { send } = await proxy([]);
  await expect(send([user('hi')], { tools: [{ type: 'function', function: {} }] })).rejects.toThrow(
    /400 tools\.0\.function\.name/,
  );
});

test('a client of the Responses API is told what to change', async () => {
  const { openai } = await proxy([]);
  await expect(openai.responses.create({ model: 'x', input: 'hi' })).rejects.toThrow(
    /404 .*setOpenAIAPI.*openai\.chat/,
  );
});
