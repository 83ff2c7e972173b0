// Has the built `hsr` store one of everything.
import { execFile } from 'node:child_process';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { runSkill, startScriptedModel } from '@hermes/scripted-model';
import { restoreData } from './data-as-text.js';

const CLI = resolve(import.meta.dirname, '../../../../dist/cli/main.js');

export interface Keys {
  valid: string;
  revoked: string;
}

const skill = (name: string, manifest: object, code: string): Record<string, string> => ({
  [`${name}/skill.yaml`]: JSON.stringify({
    ...{ name, description: `The ${name} sample.`, run: { node: 'main.mjs' } },
    ...manifest,
  }),
  [`${name}/main.mjs`]: code,
});
const greeter = (word: string): Record<string, string> =>
  skill(
    'greeter',
    { effect: 'read', triggers: ['greet (?<name>.+)'] },
    `export default ({ name }) => '${word}, ' + name;`,
  );

const FILES = {
  ...greeter('Hello'),
  ...skill('send-note', {}, 'export default ({ text }) => ({ sent: text });'),
  ...skill('rows', { effect: 'read' }, 'export default () => Array.from({ length: 120 }, (_, n) => n);'),
  ...skill(
    'counter',
    { effect: 'idempotent', state: true, triggers: ['count'] },
    'let n = 0; export default () => ++n; export const saveState = () => n; export const restoreState = (s) => (n = s);',
  ),
  'house-style/SKILL.md': '---\nname: house-style\ndescription: How we write.\n---\nBe brief. 请简洁。\n',
  'notes.txt': 'Trains to Oslo: 09:00, 11:30. 火车\n',
  'items.jsonl': [
    '{"custom_id": "prompt", "prompt": "greet Lin"}',
    '{"custom_id": "call", "skill": "send-note", "arguments": {"text": "from a batch"}}',
  ].join('\n'),
};

/** Works in `folder`, and leaves the data in its `data/` and an export of the store in `data/export.gz`. */
export async function storeSamples(folder: string): Promise<Keys> {
  const model = await startScriptedModel([
    ...[runSkill('rows'), 'There are 120 rows.'],
    ...[runSkill('send-note', { text: 'first' }), 'It is sent.'],
    runSkill('send-note', { text: 'second' }),
    'Noted.',
  ]);
  const env = {
    ...model.env,
    PATH: process.env.PATH,
    HERMES_DATA_DIR: join(folder, 'data'),
    HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
  };
  const hsr = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)(process.execPath, [CLI, ...args], { cwd: folder, env })).stdout.trim();

  try {
    write(folder, FILES);
    await hsr('publish', 'greeter', 'send-note', 'rows', 'counter', 'house-style');
    write(folder, greeter('Hi'));
    await hsr('publish', 'greeter');
    await hsr('rollback', 'greeter');
    await hsr('skills', 'share', 'greeter', '--with', 'acme');
    write(folder, { 'house-style/SKILL.md': `${FILES['house-style/SKILL.md']}Be kind.\n` });
    await hsr('publish', 'house-style', '--canary', '10');
    await hsr('skills', 'grant', 'send-note', '--host', 'notes.example.com');
    await hsr('skills', 'trust', '/usr');
    await hsr('export', 'data/export.gz');

    await hsr('ask', 'greet Ada', '--session', 'trip', '--attach', 'notes.txt');
    await hsr('ask', 'how many rows are there?', '--session', 'trip');
    await hsr('ask', 'send the first note', '--session', 'trip');
    await hsr('ask', 'yes', '--session', 'trip');
    await hsr('ask', 'send the second note', '--session', 'paused');
    await hsr('ask', 'Remember that I live in Porto', '--session', '记忆');
    await hsr('ask', 'count');
    const [tea] = JSON.parse(await hsr('memory', 'add', 'I like green tea', '--json')) as { id: string }[];
    await hsr('memory', 'forget', tea?.id ?? '');
    await hsr('feedback', 'wibble the wobble', '--right', 'rows', '--wrong', 'counter');

    await hsr('batch', 'submit', 'items.jsonl', '--name', 'finished');
    await hsr('batch', 'submit', 'items.jsonl', '--name', 'schedule', '--cron', '0 0 29 2 *');
    Object.assign(env, { HERMES_BATCH_CONCURRENCY: '0' });
    await hsr('batch', 'submit', 'items.jsonl', '--name', 'queued', '--detach');

    const limits = ['--allow', 'default/greeter', '--tokens-per-day', '5000', '--role', 'publisher'];
    const valid = await hsr('keys', 'create', '--team', 'acme', '--user', 'ada', ...limits);
    const revoked = await hsr('keys', 'create', '--user', 'lin');
    await hsr('keys', 'revoke', revoked.split('_')[1] ?? '');
    return { valid, revoked };
  } finally {
    await model.close();
  }
}

function write(folder: string, files: Record<string, string>): void {
  restoreData(folder, Object.fromEntries(Object.entries(files).map(([path, text]) => [path, { text }])));
}
