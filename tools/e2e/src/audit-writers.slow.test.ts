import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { haveServer, startPostgres } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { hsr, nodeSkill, startAgent } from './harness.js';

const MOST_CALLS = 2000;

async function writeAtOnce(database: Record<string, string>): Promise<void> {
  const cwd = scratchFolder();
  const env = { ...database, HERMES_SECURITY_AUDIT_LOG_PATH: join(cwd, 'audit.jsonl') };
  const skills = [scratchFolder(nodeSkill('send', '() => "sent"', { effect: 'write' }))];
  const agent = await startAgent({ skills, env, dataDir: join(cwd, 'data') });

  let [calls, over] = [0, false];
  const commands = Promise.all(
    ['ann', 'bob', 'cy'].map((user) => hsr(cwd, ['keys', 'create', '--user', user], env)),
  ).finally(() => (over = true));
  for (; !over && calls < MOST_CALLS; calls++) await agent.run('send');
  expect((await commands).map(({ code }) => code)).toEqual([0, 0, 0]);
  await agent.close();

  // The server's policy, three keys, and each call with its result.
  const records = 1 + 3 + 2 * calls;
  const { stdout } = await hsr(cwd, ['audit', 'verify', '--json'], env);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, records });
  expect(readFileSync(env.HERMES_SECURITY_AUDIT_LOG_PATH, 'utf8').match(/\n/g)).toHaveLength(records);
}

test('a server and three commands make one chain in SQLite, and a whole copy', () => writeAtOnce({}), 90_000);

suiteThatNeeds({ PostgreSQL: haveServer('postgres') }, 'in PostgreSQL', () => {
  test('a server and three commands make one chain, and a whole copy', async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    await writeAtOnce({ HERMES_DATABASE_URL: server.url });
  }, 90_000);
});
