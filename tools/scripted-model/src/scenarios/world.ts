import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

type Arguments = Record<string, string>;

/** What the scenarios' skills act on: a few HTTP APIs on loopback, which record every call. */
export interface World {
  /** The skills' manifests, by path. */
  files: Record<string, string>;
  calls(skill: string): Arguments[];
  /** Resolves at the skill's next call. */
  called(skill: string): Promise<unknown>;
  close(): void;
}

interface Api {
  manifest: { description: string; keywords: string[]; effect?: string; triggers?: string[] };
  parameter?: string;
  /** Nothing for a call that never ends. */
  answer(args: Arguments): object | Error | undefined;
}

const DEGREES: [RegExp, number][] = [
  [/oslo|奥斯陆/i, 17],
  [/lima|利马/i, 29],
];

const APIS: Record<string, Api> = {
  weather: {
    manifest: { description: 'Get the temperature in a city.', keywords: ['weather', '天气', '气温'] },
    parameter: 'city',
    answer({ city = '' }) {
      const celsius = DEGREES.find(([name]) => name.test(city))?.[1];
      return celsius ? { celsius } : new Error('No such city.');
    },
  },
  'meeting-notes': {
    manifest: {
      description: 'Read the action items of the last meeting.',
      keywords: ['会议', '纪要', '待办'],
    },
    answer: () => ({ items: 'Mend valve V-73' }),
  },
  'save-todo': {
    manifest: {
      description: 'Save text to the to-do list.',
      keywords: ['todo', '保存', '待办'],
      effect: 'write',
    },
    parameter: 'text',
    answer: () => ({ saved: true }),
  },
  'track-parcel': {
    manifest: { description: 'Find a parcel by its number.', keywords: ['包裹', '快递'] },
    parameter: 'number',
    answer: ({ number = '' }) =>
      /^\d+$/.test(number)
        ? new Error(`Not found. Try again with the number ZX-${number}.`)
        : { depot: 'T-58' },
  },
  'job-status': {
    manifest: { description: 'Tell whether the export job has finished.', keywords: ['导出', '任务'] },
    answer: () => ({ status: 'pending' }),
  },
  backup: {
    manifest: { description: 'Back up the database.', keywords: ['备份', '数据库'], effect: 'write' },
    answer: () => undefined,
  },
  ping: {
    manifest: { description: 'Answer a ping.', keywords: [], triggers: ['ping \\d+'] },
    answer: () => ({ summary: 'pong' }),
  },
};

export async function startWorld(): Promise<World> {
  const made: { skill: string; args: Arguments }[] = [];
  const arrivals = new EventEmitter();
  const calls = (name: string): Arguments[] =>
    made.filter(({ skill }) => skill === name).map(({ args }) => args);
  const server = createServer((request, response) => {
    const skill = request.url?.slice(1) ?? '';
    void json(request).then((body) => {
      const args = body as Arguments;
      made.push({ skill, args });
      arrivals.emit(skill);
      const answer = APIS[skill]?.answer(args);
      if (answer instanceof Error) response.writeHead(404).end(answer.message);
      else if (answer)
        response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const files = Object.entries(APIS).map(([name, { manifest, parameter }]): [string, string] => {
    const properties = parameter
      ? { properties: { [parameter]: { type: 'string' } }, required: [parameter] }
      : {};
    const whole = {
      name,
      effect: 'read',
      ...manifest,
      parameters: { type: 'object', ...properties },
      run: { http: `${url}/${name}` },
    };
    return [`${name}/skill.yaml`, JSON.stringify(whole)];
  });
  return {
    files: Object.fromEntries(files),
    calls,
    called: (skill) => once(arrivals, skill),
    close: () => server.close().closeAllConnections(),
  };
}
