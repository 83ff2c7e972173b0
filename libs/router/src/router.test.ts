import { join } from 'node:path';
import { embedSkills, normalize, SqliteVectorStore, type Embedder } from '@hermes/embeddings';
import { scratchFolder } from '@hermes/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  evaluate,
  keyTerms,
  Router,
  type HistoryMessage,
  type RoutableSkill,
  type RouteRequest,
  type RouterOptions,
} from './index.js';

function skill(id: string, description: string, more: Partial<RoutableSkill> = {}): RoutableSkill {
  const hash = JSON.stringify([id, description]);
  return {
    id,
    hash,
    name: id,
    description,
    keywords: [],
    examples: [],
    parametersJson: '',
    body: '',
    ...more,
  };
}

const SKILLS = [
  skill('weather-forecast', 'Get the weather forecast for a city.', {
    examples: ['will it rain in Oslo', 'weather in Lima'],
  }),
  skill('send-email', 'Send an email message to a recipient.', { examples: ['email the report to Sam'] }),
  skill('convert-currency', 'Convert an amount of money between currencies.', {
    parametersJson: JSON.stringify({
      properties: { to: { enum: ['euro', 'zloty'], description: 'ISO denomination' } },
    }),
  }),
  skill('calculator', 'Work out an arithmetic expression.', {
    keywords: ['calculate', 'percent'],
    examples: ['20% of 50'],
  }),
  skill('book-table', 'Reserve a table at a restaurant.'),
  skill('deploy-guide', 'How we release software.', {
    body: 'Roll the canary back with helm if probes fail.',
  }),
  skill('play-music', 'Play a song or an album.'),
  skill('fapiao', '开具增值税发票'),
  skill('honyaku', '文章を英語に翻訳します'),
  skill('iljeong', '회의 일정을 등록합니다'),
];

function routerOver(skills = SKILLS, options: Partial<RouterOptions> = {}): Router {
  const router = new Router({ topK: 3, threshold: 0.6, ...options });
  for (const one of skills) router.put(one);
  return router;
}

function ask(router: Router, query: string, more: Partial<RouteRequest> = {}) {
  return router.route({ query, team: 'red', limit: 10, ...more });
}

async function first(...args: Parameters<typeof ask>): Promise<string | undefined> {
  return (await ask(...args)).ranked[0]?.id;
}

describe('keywords', () => {
  it.each([
    ['sending emails', 'send-email'],
    ['forcast', 'weather-forecast'],
    ['how many zloty', 'convert-currency'],
    ['which denomination', 'convert-currency'],
    ['the canary probes failed', 'deploy-guide'],
    ['发票', 'fapiao'],
    ['帮我send一封email', 'send-email'],
    ['これを翻訳して', 'honyaku'],
    ['내일 일정 잡아줘', 'iljeong'],
  ])('finds the skill for "%s"', async (query, id) => {
    expect(await first(routerOver(), query)).toBe(id);
  });

  it.each([
    ["what's 15% of 80", 'calculator'],
    ['发票', 'fapiao'],
    ['hi! what is the weather in Paris? thanks', 'weather-forecast'],
  ])('selects for "%s" in a small catalog', async (query, id) => {
    expect((await ask(routerOver(), query)).selected).toEqual([id]);
  });

  it.each([
    'hello',
    'Thanks a lot!',
    '你好',
    'how are you today?',
    'I am a bit tired',
    '',
    '???',
    'who painted the Sistine Chapel',
  ])('selects nothing for "%s"', async (query) => {
    const router = routerOver([...SKILLS, skill('cards', 'Print a card that says hello or thanks.')]);
    expect((await ask(router, query)).selected).toEqual([]);
  });

  it('tells twins apart by a word late in the description', async () => {
    const start = 'Export the records of a project, with history, comments and labels. '.repeat(20);
    const router = routerOver([
      ...SKILLS,
      skill('a', `${start} For Jira.`),
      skill('b', `${start} For Trello.`),
    ]);
    expect(await first(router, 'export the project records from Trello')).toBe('b');
  });

  it('finds the request at the end of a pasted document', async () => {
    const query = `${'Lorem ipsum dolor sit amet. '.repeat(50_000)} Send this as an email message.`;
    expect(await first(routerOver(), query)).toBe('send-email');
  });

  it('indexes examples that a model wrote', async () => {
    const router = routerOver();
    router.put(SKILLS[6]!, ['put on some jazz']);
    expect(await first(router, 'jazz please')).toBe('play-music');
  });

  it('does not take a product or a path for the name of a skill', async () => {
    const router = routerOver([...SKILLS, skill('github', 'Clone a repository.')]);
    expect(await first(router, 'send an email message about GitHub and /github/notes')).toBe('send-email');
  });

  it('selects every intent and every named skill, beyond topK', async () => {
    const router = routerOver(SKILLS, { topK: 1 });
    const intents =
      'Get the weather forecast for Rome. Then reserve a table at a restaurant, and send an email to Ana.';
    expect((await ask(router, intents)).selected.sort()).toEqual([
      'book-table',
      'send-email',
      'weather-forecast',
    ]);
    const names = 'use deploy-guide, play-music and `fapiao`';
    expect((await ask(router, names)).selected.sort()).toEqual(['deploy-guide', 'fapiao', 'play-music']);
  });
});

describe('a changing catalog', () => {
  const twins = Array.from({ length: 200 }, (_, n) =>
    skill(`t${n}`, 'Get the weather for a city.', { name: 'twin' }),
  );

  it('answers the same however it came to hold its skills', async () => {
    const churned = routerOver([
      skill('gone', 'Weather and email.'),
      skill('send-email', 'An old weather text.'),
    ]);
    for (const one of [...SKILLS, ...twins].reverse()) churned.put(one);
    churned.remove('gone');
    const history: HistoryMessage[] = [{ role: 'assistant', content: 'Sent.', skills: ['send-email'] }];
    const request = ['city weather, and then an email message', { history, limit: 150 }] as const;
    const route = await ask(churned, ...request);
    expect(route.ranked).toHaveLength(150);
    expect(route).toEqual(await ask(routerOver([...SKILLS, ...twins]), ...request));
  });

  it('selects at most topK rivals for one intent', async () => {
    expect(
      (await ask(routerOver([...SKILLS, ...twins.slice(0, 6)]), 'get the weather for a city')).selected,
    ).toHaveLength(3);
  });

  it('finds a visible skill behind any number of hidden ones, and never shows those', async () => {
    const router = routerOver([...SKILLS, ...twins]);
    router.learn({ team: 'red', query: 'weather for a city with t1', expected: ['t2'] });
    const { ranked, selected } = await ask(router, 'weather for a city with `t1`', {
      history: [{ role: 'assistant', content: '', skills: ['t3'] }],
      visible: (id) => id === 'weather-forecast',
      limit: 100,
    });
    expect([...new Set([...selected, ...ranked.map(({ id }) => id)])]).toEqual(['weather-forecast']);
  });
});

describe('a large catalog', () => {
  const crowd = Array.from({ length: 9000 }, (_, n) =>
    skill(`c${n}`, 'Export a record.', { name: 'export' }),
  );
  const few = [skill('plain', 'Show a record.'), skill('rare', 'Export a zeppelin record.')];
  const router = routerOver([...crowd, ...few]);

  it('ranks as an exact search does, though it leaves common words unread', async () => {
    const query = 'export the zeppelin record';
    const { ranked } = await ask(router, query, { limit: 3 });
    expect(ranked[0]?.id).toBe('rare');
    expect(ranked).toEqual((await ask(router, query, { limit: 3, exact: true })).ranked);
  });

  it('reads on for a caller who may see none of the first matches', async () => {
    expect(await first(router, 'export the record', { visible: (id) => id === 'plain' })).toBe('plain');
  });

  it('keeps audiences apart, and asks again about a skill that was put anew', async () => {
    let shared = true;
    const blue = { audience: 'blue', visible: (id: string) => shared && id === 'rare' };
    expect(await first(router, 'zeppelin', blue)).toBe('rare');
    expect(await first(router, 'zeppelin', { audience: 'green', visible: () => false })).toBeUndefined();
    shared = false;
    router.put(few[1]!);
    expect(await first(router, 'zeppelin', blue)).toBeUndefined();
  });
});

describe('a conversation', () => {
  const history: HistoryMessage[] = [
    { role: 'user', content: 'what is the weather in Paris?' },
    { role: 'assistant', content: '', skills: ['weather-forecast'] },
  ];

  it.each([
    ['and tomorrow?', ['weather-forecast']],
    ['what about Berlin?', ['weather-forecast']],
    ['thank you', []],
  ])('follows "%s"', async (query, selected) => {
    expect((await ask(routerOver(), query, { history })).selected).toEqual(selected);
  });

  it('notices a change of subject', async () => {
    expect((await ask(routerOver(), 'reserve a table at a restaurant', { history })).selected[0]).toBe(
      'book-table',
    );
  });
});

describe('learning', () => {
  it('teaches one team its own words, and changes nothing for another', async () => {
    const router = routerOver();
    const before = await ask(router, 'ship the hotfix email', { team: 'blue' });
    router.learn({ team: 'red', query: 'ship the hotfix to prod', expected: ['deploy-guide'] });
    expect((await ask(router, 'ship the hotfix to prod')).selected).toEqual(['deploy-guide']);
    expect(await first(router, 'can we ship this hotfix')).toBe('deploy-guide');
    expect(await ask(router, 'ship the hotfix email', { team: 'blue' })).toEqual(before);
  });

  it('drops a rejected skill for that request alone, until it is confirmed again', async () => {
    const router = routerOver();
    const query = 'weather forecast for the sales pipeline';
    router.learn({ team: 'red', query, expected: [], rejected: ['weather-forecast'] });
    expect((await ask(router, query)).selected).not.toContain('weather-forecast');
    expect((await ask(router, 'weather in Lima')).selected).toEqual(['weather-forecast']);
    router.learn({ team: 'red', query, expected: ['weather-forecast'] });
    expect((await ask(router, query)).selected).toEqual(['weather-forecast']);
  });

  it('does not let a popular skill bury a new one', async () => {
    const router = routerOver();
    for (let n = 0; n < 500; n++)
      router.learn({ team: 'red', query: `send a message to client ${n}`, expected: ['send-email'] });
    router.put(skill('send-fax', 'Send a fax to a number.'));
    expect(await first(router, 'send a fax to the client')).toBe('send-fax');
  });

  it("forgets a skill's oldest requests", async () => {
    const router = routerOver();
    router.learn({ team: 'red', query: 'zebra crossing', expected: ['play-music'] });
    expect(await first(router, 'zebra crossing')).toBe('play-music');
    for (let n = 0; n < 40; n++) router.learn({ team: 'red', query: `track ${n}`, expected: ['play-music'] });
    expect(await first(router, 'zebra crossing')).toBeUndefined();
  });
});

describe('vectors', () => {
  /** A model that knows a few subjects, and puts every other text on an axis of its own length. */
  function semantic() {
    const subjects = [/weather|umbrella/, /restaurant|hungry/, /song|tune/, /email/, /currenc/];
    const embed = vi.fn<Embedder['embed']>(async (texts) =>
      texts.map((text) => {
        const vector = new Float32Array(64);
        const subject = subjects.findIndex((pattern) => pattern.test(text));
        vector[subject < 0 ? 8 + (text.length % 56) : subject] = 1;
        return normalize(vector);
      }),
    );
    const store = new SqliteVectorStore(join(scratchFolder(), 'vectors.db'));
    onTestFinished(() => store.close());
    const vectors = {
      embedder: { model: 'subjects', embed, close: async () => {} },
      store,
      onFailure: vi.fn(),
    };
    return { embed, vectors, router: routerOver(SKILLS, { vectors }) };
  }

  it('serves by keywords until they are stored, then by meaning too', async () => {
    const { router, vectors, embed } = semantic();
    expect(await router.loadVectors()).toBe(SKILLS.length);
    expect(await ask(router, 'send an email')).toEqual(await ask(routerOver(), 'send an email'));
    expect(embed).not.toHaveBeenCalled();
    await embedSkills(SKILLS, vectors);
    expect(await router.loadVectors()).toBe(0);
    expect(await first(router, 'do I need an umbrella')).toBe('weather-forecast');
  });

  it('finds by meaning in a catalog too large for an exact search', async () => {
    const { router, vectors } = semantic();
    const filler = Array.from({ length: 6000 }, (_, n) => skill(`a${n}`, `Filler ${'x'.repeat(n % 56)}`));
    for (const one of filler) router.put(one);
    await embedSkills([...SKILLS, ...filler], vectors);
    await router.loadVectors();
    expect(await first(router, 'do I need an umbrella')).toBe('weather-forecast');
  });

  it('does not bury a skill that has none yet', async () => {
    const { router, vectors } = semantic();
    await embedSkills(SKILLS, vectors);
    router.put(skill('marine-weather', 'Get tides, swell and marine weather for sailors.'));
    expect(await router.loadVectors()).toBe(1);
    expect((await ask(router, 'marine weather and swell for sailors')).selected[0]).toBe('marine-weather');
  });

  it('does not use the vector of an earlier version', async () => {
    const { router, vectors } = semantic();
    await embedSkills(SKILLS, vectors);
    await router.loadVectors();
    router.put(skill('book-table', 'Print a price list.'));
    expect((await ask(router, 'hungry')).selected).toEqual([]);
  });

  it('falls back to keywords, with one notice, when the embedder fails', async () => {
    const { router, vectors, embed } = semantic();
    await embedSkills(SKILLS, vectors);
    await router.loadVectors();
    embed.mockRejectedValue(new Error('down'));
    for (const query of ['send an email', 'play a song']) {
      expect(await ask(router, query)).toEqual(await ask(routerOver(), query));
    }
    expect(vectors.onFailure).toHaveBeenCalledOnce();
  });
});

describe('explaining and guarding', () => {
  it('gives the rank and the matching terms with their fields', async () => {
    const request = { query: 'weather in Oslo', team: 'red', limit: 3 };
    expect(await routerOver().explain(request, 'weather-forecast')).toMatchObject({
      rank: 1,
      selected: true,
      terms: [
        { term: 'weather', fields: ['name', 'description', 'examples'] },
        { term: 'oslo', fields: ['examples'] },
      ],
    });
    expect(await routerOver().explain(request, 'fapiao')).toMatchObject({ rank: undefined, terms: [] });
    expect(
      await routerOver().explain({ ...request, visible: () => false }, 'weather-forecast'),
    ).toBeUndefined();
  });

  it('names the examples that a new skill would take, and leaves the router as it was', async () => {
    const router = routerOver();
    const before = await ask(router, 'will it rain in Oslo');
    const rival = skill('oslo-rain', 'Tell whether it will rain in Oslo.');
    expect(await router.examplesLostTo(rival, { team: 'red' })).toEqual([
      { id: 'weather-forecast', example: 'will it rain in Oslo' },
    ]);
    expect(
      await router.examplesLostTo(rival, { team: 'red', visible: (id) => id !== 'weather-forecast' }),
    ).toEqual([]);
    expect(await router.examplesLostTo({ ...rival, id: 'weather-forecast' }, { team: 'red' })).toEqual([]);
    expect(await ask(router, 'will it rain in Oslo')).toEqual(before);
  });

  it('scores labelled requests', async () => {
    const requests = [
      { query: 'a b', expected: ['a'] },
      { query: 'a b', expected: ['b', 'c'] },
      { query: 'a', expected: [] },
    ];
    const result = await evaluate(requests, ({ query }) => ({
      ranked: query.split(' ').map((id) => ({ id, confidence: 1 })),
      selected: ['a'],
    }));
    expect([result.hitAt(1), result.hitAt(2), result.recallAt(2), result.rightAboutApplying]).toEqual([
      0.5,
      1,
      2 / 3,
      2 / 3,
    ]);
    expect(result.missesAt(1).map(({ request }) => request)).toEqual(requests.slice(1));
  });

  it("picks a skill's own keywords first, then telling words", () => {
    const invoices = skill('getInvoice', 'Use this tool to get an invoice from the ledger.', {
      keywords: ['billing'],
    });
    expect(keyTerms(invoices, 3)).toEqual(['billing', 'invoice', 'ledger']);
  });
});
