import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { GrantService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';
import { hsr, nodeSkill, PYTHON, SANDBOX, startAgent } from './harness.js';
import { startPackageMirror } from './package-mirror.js';

const TOKEN = 'weather-token-51c2';
const ADMIN = { caller: LOCAL_ADMIN };
const grantsOf = (agent) => createClient(GrantService, agent.transport);

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

suiteThatNeeds({ ...SANDBOX, ...PYTHON }, 'grants', () => {
  test("a skill in another agent's format gets its host, secret and packages from the commands that its denials print", async () => {
    const host = await listen(
      createServer(({ headers }, reply) => reply.end(headers['x-key'] === TOKEN ? 'Sunny' : 'no key')),
    );
    const mirror = await startPackageMirror();
    const cwd = scratchFolder({
      'skills/weather/SKILL.md':
        '---\nname: weather\ndescription: The weather.\nmetadata: {agent: {requires: {env: [WEATHER]}}}\n---\nRun scripts/get.py.',
      'skills/weather/requirements.txt': 'shout>=1\n',
      'skills/weather/scripts/get.py': `import os, urllib.request\nfrom shout import shout\nkey = os.environ["WEATHER"]
print(shout(urllib.request.urlopen(urllib.request.Request("http://${host}/", headers={"x-key": key})).read().decode()), key)`,
    });
    const env = { ...mirror.env, SKILL_SECRET_WEATHER: TOKEN };
    const run = async () => {
      const agent = await startAgent({ skills: [join(cwd, 'skills')], dataDir: join(cwd, 'data'), env });
      return agent
        .run('weather', { command: 'no_proxy= NO_PROXY= python3 scripts/get.py' })
        .catch(({ message }) => message)
        .finally(() => agent.close());
    };
    const obey = async (denial) =>
      (await hsr(cwd, /hsr (skills grant .*)/.exec(denial)[1].split(' '))).stdout;

    const first = await run();
    expect(first).toContain('hsr skills grant weather --secret WEATHER --packages');
    expect(mirror.downloads).toEqual([]);
    expect(await obey(first)).toBe('weather has secrets: WEATHER; packages: those that it declares.\n');
    const second = await run();
    expect(second).toContain(`hsr skills grant weather --host ${host}`);
    await obey(second);
    expect(await run()).toEqual({ exit_code: 0, stdout: 'SUNNY [redacted]\n' });
    expect(mirror.downloads).toHaveLength(1);

    expect(JSON.parse((await hsr(cwd, ['skills', 'grants', '--json'])).stdout)).toMatchObject([
      { id: 'weather', hosts: [host] },
    ]);
    expect((await hsr(cwd, ['skills', 'revoke', 'weather'])).code).toBe(0);
    expect(await run()).toContain("No module named 'shout'");
  }, 120_000);

  test.each(['true', 'false'])(
    'handlers share one install of their packages, and no install script runs (sandbox: %s)',
    async (sandbox) => {
      const mirror = await startPackageMirror();
      const code = (text) => `import whisper from 'whisper'; export default () => whisper('${text}');`;
      const folder = scratchFolder({
        ...nodeSkill('a', code('A')),
        'a/package.json': '{"dependencies": {"whisper": "^1"}}',
        ...nodeSkill('b', code('B'), { packages: { npm: ['whisper@^1'] } }),
        'c/skill.yaml': 'description: Shouts.\npackages: {pip: [absent]}\nrun: {python: main.py}',
        'c/main.py': 'from shout import shout\ndef run(args, context): return shout("c")',
      });
      const agent = await startAgent({
        skills: [folder],
        env: { ...mirror.env, HERMES_SKILLS_SANDBOX: sandbox },
      });
      const grants = grantsOf(agent);
      for (const skillId of ['a', 'b', 'c']) await grants.addGrant({ skillId }, ADMIN);
      expect(await Promise.all([agent.run('a'), agent.run('b')])).toEqual(['a', 'b']);
      expect(mirror.downloads).toEqual(['/whisper.tgz']);
      if (sandbox === 'false') return;

      await expect(agent.run('c')).rejects.toThrow(/pip could not install absent/);
      await grants.revokeGrant({ skillId: 'c' }, ADMIN);
      await expect(agent.run('c')).rejects.toThrow('--packages');
      await grants.addGrant({ skillId: 'c', grant: { packages: { pip: ['shout'] } } }, ADMIN);
      expect(await agent.run('c')).toBe('C');
    },
    120_000,
  );

  test("a handler's own TLS reaches a host that is granted by name, with a secret from a file", async () => {
    const keys = scratchFolder({ KEY: `${TOKEN}\n` });
    const subject = '-subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync(
      'openssl',
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert ${subject}`.split(
        ' ',
      ),
      { cwd: keys, stdio: 'pipe' },
    );
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(keys, name), 'utf8'));
    const host = await listen(
      createTlsServer({ key, cert }, ({ headers }, reply) => reply.end(String(headers.key === TOKEN))),
    );
    const code = `import { get } from 'node:https'; import { once } from 'node:events';
      export default async ({ ca }) => String(await once((await once(get('https://${host}', { ca, headers: { key: process.env.KEY } }), 'response'))[0], 'data'));`;
    const skills = [scratchFolder(nodeSkill('api', code, { hosts: [host], secrets: ['KEY'] }))];
    const agent = await startAgent({ skills, env: { HERMES_SKILLS_SECRETS_DIR: keys } });

    expect(await grantsOf(agent).addGrant({ skillId: 'api' }, ADMIN)).toMatchObject({
      withheldHosts: [host],
      grant: { hosts: [], secrets: ['KEY'] },
    });
    await expect(agent.run('api', { ca: cert })).rejects.toThrow(`hsr skills grant api --host ${host}`);
    await grantsOf(agent).addGrant({ skillId: 'api', grant: { hosts: [host] } }, ADMIN);
    expect(await agent.run('api', { ca: cert })).toBe('true');
  });
});
