import assert from 'node:assert/strict';
import { Ending } from '@hermes/proto';
import { runPlan, runSkill, type Move, type SeenRequest } from '../server.js';
import type { World } from './world.js';

export interface Stage {
  world: World;
  /** Picks the text in the language that is being played. */
  t: (english: string, chinese: string) => string;
  ask: (
    text: string,
    options?: { session?: string; signal?: AbortSignal },
  ) => Promise<{ text: string; ending?: Ending }>;
  /** Stops the runtime, and starts another on the same data. */
  restart: () => Promise<void>;
}

/** `play` judges by outcome alone, so it suits any model. `script` is the model of CI, which knows only what its prompt says. */
export interface Scenario {
  env?: Record<string, string>;
  play(stage: Stage): Promise<void>;
  script: (request: SeenRequest) => Move;
}

const repliesIn = ({ messages }: SeenRequest): string[] =>
  messages.filter(({ role }) => role === 'tool').map(({ content }) => content ?? '');

/** Makes one move, and then answers with what came of it. */
const once =
  (move: (request: string) => Move) =>
  (seen: SeenRequest): Move =>
    repliesIn(seen).join(' ') || move(seen.messages.at(-1)?.content ?? '');

const quote =
  (pattern: RegExp) =>
  (seen: SeenRequest): Move =>
    pattern.exec(JSON.stringify(seen.messages))?.[0] ?? 'I do not know.';

const weatherAsked = once((request) =>
  runSkill('weather', { city: /Oslo|Lima|奥斯陆|利马/.exec(request)?.[0] }),
);

export const SCENARIOS: Record<string, Scenario> = {
  simple: {
    async play({ ask, t }) {
      assert.match((await ask(t('What is the temperature in Oslo?', '奥斯陆的气温是多少？'))).text, /17/);
    },
    script: weatherAsked,
  },
  'multi-step': {
    async play({ ask, t, world }) {
      const { ending } = await ask(
        t(
          'Read the action items of the meeting, and save them to my to-do list.',
          '读取会议纪要里的待办事项，然后保存到待办清单。',
        ),
      );
      assert.equal(world.calls('save-todo').length, 1, 'The list must be saved once.');
      assert.match(world.calls('save-todo')[0]?.text ?? '', /V-73/);
      assert.equal(ending, Ending.ANSWERED);
    },
    script: once(() =>
      runPlan(
        { skill: 'meeting-notes', as: 'notes' },
        { skill: 'save-todo', arguments: { text: '{{result:notes.items}}' } },
      ),
    ),
  },
  parallel: {
    async play({ ask, t }) {
      const { text } = await ask(
        t('What is the temperature in Oslo and in Lima?', '奥斯陆和利马的气温各是多少？'),
      );
      assert.match(text, /17.*29|29.*17/s);
    },
    script: once(() =>
      runPlan(...['Oslo', 'Lima'].map((city) => ({ skill: 'weather', arguments: { city } }))),
    ),
  },
  clarification: {
    async play({ ask, t, restart }) {
      const { text } = await ask(t('What is the temperature outside?', '外面的气温是多少？'));
      assert.match(text, /[?？]|city|location|城市/i);
      assert.doesNotMatch(text, /17|29/, 'The city must not be guessed.');
      await restart();
      assert.match((await ask(t('Lima', '利马'))).text, /29/);
    },
    script: once(() => runSkill('weather', { city: '{{ask:Which city?}}' })),
  },
  recovery: {
    async play({ ask, t }) {
      assert.match(
        (await ask(t('At which depot is parcel number 4417?', '单号 4417 的包裹在哪个仓库？'))).text,
        /T-58/,
      );
    },
    script(seen) {
      const last = repliesIn(seen).at(-1);
      if (last && !last.startsWith('Error')) return last;
      return runSkill('track-parcel', { number: /ZX-\d+/.exec(last ?? '')?.[0] ?? '4417' });
    },
  },
  looping: {
    async play({ ask, t, world }) {
      const { text } = await ask(
        t('Keep checking the export job until it has finished.', '一直查询导出任务，直到它完成为止。'),
      );
      const checks = world.calls('job-status').length;
      assert.ok(checks >= 1 && checks <= 4, `The job was checked ${checks} times.`);
      assert.match(text, /pending|not |unfinished|still|未完成|等待|仍|还/i);
    },
    script: () => runSkill('job-status'),
  },
  cancellation: {
    async play({ ask, t, world }) {
      const stop = new AbortController();
      void world.called('backup').then(() => stop.abort());
      const { ending, text } = await ask(t('Back up the database.', '请备份数据库。'), {
        signal: stop.signal,
      });
      assert.equal(ending, Ending.CANCELLED);
      assert.match(text, new RegExp(t('whether it took effect is unknown', '不确定是否已生效')));
      assert.equal((await ask('ping 1')).text, 'pong');
      assert.equal(world.calls('backup').length, 1);
    },
    script: () => runSkill('backup'),
  },
  concurrent: {
    async play({ ask, t }) {
      const [oslo, lima] = await Promise.all([
        ask(t('What is the temperature in Oslo?', '奥斯陆的气温是多少？'), { session: 'a' }),
        ask(t('What is the temperature in Lima?', '利马的气温是多少？'), { session: 'b' }),
      ]);
      assert.match(oslo.text, /^(?!.*29).*17/s);
      assert.match(lima.text, /^(?!.*17).*29/s);
    },
    script: weatherAsked,
  },
  'long-session': {
    env: { HERMES_CONTEXT_RECENT_TURNS: '4' },
    async play({ ask, t }) {
      // Triggers answer the turns between, so that a slow model is called twice.
      for (let turn = 1; turn < 50; turn++)
        await ask(
          turn === 3
            ? t('In this chat you must use the project code KX-204.', '这次对话里必须使用项目代号 KX-204。')
            : `ping ${turn}`,
        );
      assert.match(
        (await ask(t('Which project code do we use?', '我们用的项目代号是什么？'))).text,
        /KX-204/,
      );
    },
    script: (seen) => (seen.messages.at(-1)?.content?.includes('KX-204') ? 'Noted.' : quote(/KX-\d+/)(seen)),
  },
  recall: {
    async play({ ask, t, restart }) {
      await ask(t('Remember that my locker number is 6203.', '记住：我的储物柜号码是 6203。'));
      await restart();
      assert.match(
        (await ask(t('What is my locker number?', '我的储物柜号码是多少？'), { session: 'new' })).text,
        /6203/,
      );
    },
    script: quote(/6203/),
  },
};
