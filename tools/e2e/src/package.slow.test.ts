// The package as its users get it. It needs the npm registry, and packs what is committed.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '@hermes/services';
import { scratchFolder } from '@hermes/testing';
import { expect, onTestFinished, test } from 'vitest';

const ROOT = resolve(import.meta.dirname, '../../..');
const PROGRAM = `
import { startHermes, type Answer } from 'hermes-skill-runtime';
const hermes = await startHermes();
const answer: Answer = await hermes.ask('what time is it in Tokyo?');
// @ts-expect-error The types are real ones, not "any".
answer.noSuchField;
console.log(answer.text);
await hermes.close();
`;

const sources = {
  async 'a tarball'(run) {
    const clone = join(scratchFolder(), 'clone');
    await run('git', ['clone', '--quiet', ROOT, clone]);
    return join(clone, (await run('npm', ['pack', '--silent'], clone)).trim());
  },
  'a git URL': async (run) => `git+file://${ROOT}#${(await run('git', ['rev-parse', 'HEAD'], ROOT)).trim()}`,
};

test.each(Object.keys(sources))(
  'installed from %s, with no compiler, it all works',
  { timeout: 900_000 },
  async (source) => {
    const project = scratchFolder({ 'package.json': '{ "type": "module" }', 'program.ts': PROGRAM });
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(HERMES_|OPENAI_|npm_(package|lifecycle|config_(local_)?prefix))/.test(name),
    );
    const env = {
      ...Object.fromEntries(inherited),
      CC: 'false',
      CXX: 'false',
      HERMES_DATA_DIR: join(project, 'data'),
      HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
    };
    const run = async (file, args, cwd = project) =>
      (await promisify(execFile)(file, args, { cwd, env })).stdout;
    await run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', await sources[source](run)]);

    const hsr = join(project, 'node_modules/.bin/hsr');
    expect(await run(hsr, ['ask', 'what time is it in Tokyo?'])).toContain('Asia/Tokyo');

    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    await run(process.execPath, [
      tsc,
      '--strict',
      '--module',
      'nodenext',
      '--target',
      'es2022',
      'program.ts',
    ]);
    expect(await run(process.execPath, ['program.js'])).toContain('Asia/Tokyo');

    const port = await freePort();
    const server = spawn(hsr, ['serve', '--port', port], { cwd: project, env, stdio: 'ignore' });
    onTestFinished(async () => void (server.kill() && (await once(server, 'exit'))));
    const request = (path, init) => fetch(`http://127.0.0.1:${port}${path}`, init);
    await expect.poll(async () => (await request('/readyz')).status, { timeout: 60_000 }).toBe(200);
    await request('/v1/sessions/s/files/sales.csv', {
      method: 'PUT',
      body: 'region,revenue\nnorth,40\nsouth,2\n',
    });
    const inPython = await request('/v1/skills/run', {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-session-id': 's' },
      body: JSON.stringify({ skill: 'table-stats', arguments: { path: 'sales.csv' } }),
    });
    expect(await inPython.text()).toContain('42');

    const page = await request('/console');
    const script = /<script[^>]* src="([^"]+)"/.exec(await page.text())[1];
    expect((await fetch(new URL(script, page.url))).headers.get('content-type')).toContain('javascript');
  },
);
