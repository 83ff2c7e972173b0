import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { Ending } from '@hermes/proto';
import { runPlan, runSkill } from '@hermes/scripted-model';
import { scratchFolder } from '@hermes/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { apiSkills } from './api-skills.js';
import { hsr, nodeSkill, scripted, startAgent, startHsr } from './harness.js';

const BOOK = nodeSkill('book', '({ seats, city }) => ({ summary: `${seats + 0} seats in ${city}` })', {
  triggers: ['book (?<seats>\\d+) seats(?: in (?<city>\\w+))?'],
  parameters: {
    type: 'object',
    properties: { seats: { type: 'integer' }, city: { enum: ['Oslo', 'Lima'] } },
    required: ['seats', 'city'],
  },
});

describe('with no model', () => {
  test('a trigger answers, with its slots converted', async () => {
    const agent = await startAgent({ skills: [scratchFolder(BOOK)] });
    expect((await agent.ask('Book 2 seats in oslo!')).text).toBe('2 seats in Oslo');
  });

  test('a missing slot becomes a question, and the turn goes on after a restart', async () => {
    const skills = [scratchFolder(BOOK)];
    const before = await startAgent({ skills });
    expect(await before.ask('book 3 seats')).toMatchObject({
      ending: Ending.PAUSED,
      text: 'What is the city? (one of: Oslo, Lima)',
    });
    await before.close();
    const after = await startAgent({ skills, dataDir: before.dataDir });
    expect((await after.ask('Atlantis')).ending).toBe(Ending.PAUSED);
    expect((await after.ask('lima')).text).toBe('3 seats in Lima');
  });

  test('any other request gets the best skills and how to attach a model', async () => {
    const { ending, text, calls } = await (
      await startAgent()
    ).ask('search my notes for the word budget, then explain');
    expect([ending, calls]).toEqual([Ending.NEEDS_MODEL, []]);
    expect(text).toContain('- search-text: ');
    expect(text.split('\n').at(-1)).toContain('HERMES_MODEL_BASE_URL');
  });
});

describe('with a model', () => {
  test('a trigger costs no model call, and one that fails is left to the model', async () => {
    const model = await scripted(['Which city?']);
    const agent = await startAgent({ skills: [scratchFolder(BOOK)], env: model.env });
    await agent.ask('book 2 seats in Oslo');
    expect(model.requests).toEqual([]);
    expect((await agent.ask('book 2 seats in total')).text).toBe('Which city?');
  });

  test("a session survives a restart, and another user's session of that id is another", async () => {
    const model = await scripted(() => 'Noted.');
    const before = await startAgent({ env: model.env });
    await before.ask('my cat is called Pickle');
    await before.close();
    const after = await startAgent({ env: model.env, dataDir: before.dataDir });
    await after.ask('what is my cat called?');
    await after.ask('what is my cat called?', { caller: { ...LOCAL_ADMIN, user: 'someone-else' } });
    expect(model.requests.map((request) => JSON.stringify(request).includes('Pickle'))).toEqual([
      true,
      true,
      false,
    ]);
  });

  test('turns sent at once to one session, from two runtimes, take turns', async () => {
    const model = await scripted(({ messages }) => `I have seen ${messages.length} messages.`);
    const one = await startAgent({ env: model.env });
    const two = await startAgent({ env: model.env, dataDir: one.dataDir });
    const answers = await Promise.all([one.ask('first'), two.ask('second'), one.ask('third')]);
    expect(answers.map(({ text }) => text).sort()).toEqual(
      [2, 4, 6].map((n) => `I have seen ${n} messages.`),
    );
  });

  test.each([
    ['yes', '"wiped"'],
    ['no', 'Error: The user declined it, so it was not run.'],
  ])('a destructive call waits across a restart for the answer "%s"', async (reply, result) => {
    const model = await scripted([runSkill('wipe', { disk: 'a' }), 'Done.']);
    const options = {
      skills: [scratchFolder(nodeSkill('wipe', '() => "wiped"', { effect: 'destructive' }))],
      env: model.env,
    };
    const before = await startAgent(options);
    expect(await before.ask('wipe disk a')).toMatchObject({
      calls: [],
      text: 'May I run wipe with {"disk":"a"}? Answer yes or no.',
    });
    await before.close();
    expect((await (await startAgent({ ...options, dataDir: before.dataDir })).ask(reply)).text).toBe('Done.');
    expect(model.requests[1].messages.at(-1).content).toBe(result);
  });

  test.each([
    ['read', 2, /^Done\./],
    ['write', 1, /whether it took effect is unknown/],
  ])(
    'after a crash in the middle of a %s call, it has been sent %i times',
    async (effect, expected, answer) => {
      let sent = 0;
      const server = createServer((_request, response) => ++sent > 1 && response.end('{}'));
      await once(server.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => server.close());
      const run = { http: `http://127.0.0.1:${server.address().port}` };
      const cwd = scratchFolder({
        'api/skill.yaml': JSON.stringify({ name: 'api', description: 'An API.', effect, run }),
      });
      const model = await scripted([runSkill('api'), 'Done.']);
      const args = ['ask', 'call the api', '--session', 's', '--skills', 'api'];

      const crashing = startHsr(cwd, args, { ...model.env, TMPDIR: cwd });
      await once(server, 'request');
      crashing.child.kill('SIGKILL');
      await crashing.done;
      expect((await hsr(cwd, args, model.env)).stdout).toMatch(answer);
      expect(sent).toBe(expected);
    },
  );

  test("after a crash within a sub-agent's plan, its finished write is not sent again, and the rest goes on", async () => {
    const looks = new EventEmitter();
    const agent = { instructions: 'You are the helper.', skills: ['pay', 'look', 'mail'] };
    const { files, sent } = await apiSkills({
      helper: { effect: 'write', run: { agent } },
      pay: { effect: 'write', answer: () => ({ receipt: 'R7' }) },
      look: { answer: () => (sent.length === 2 ? new Promise(() => looks.emit('begun')) : {}) },
      mail: { effect: 'write' },
    });
    const plan = runPlan(
      { skill: 'pay', as: 'paid' },
      { skill: 'look', as: 'seen', after: ['paid'] },
      { skill: 'mail', arguments: { text: '{{result:paid.receipt}}' }, after: ['seen'] },
    );
    const model = await scripted([runSkill('helper', { task: 'pay' }), plan, 'Paid.', 'Done.']);
    const cwd = scratchFolder();
    const args = ['ask', 'pay the bill', '--session', 's', '--skills', scratchFolder(files)];

    const crashing = startHsr(cwd, args, { ...model.env, TMPDIR: cwd });
    await once(looks, 'begun');
    crashing.child.kill('SIGKILL');
    await crashing.done;
    expect((await hsr(cwd, args, model.env)).stdout).toMatch(/^Done\./);
    expect(sent).toEqual([
      ['pay', {}],
      ['look', {}],
      ['look', {}],
      ['mail', { text: 'R7' }],
    ]);
  });
});
