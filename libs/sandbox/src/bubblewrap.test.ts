import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { drainFolder, fillFolder, probeMachine, runCommand, Scratch } from './index.js';

const scratch = new Scratch();
afterAll(() => scratch.close());
const { runner: sandbox } = await probeMachine(scratch, 'bubblewrap');
const { runner: plain } = await probeMachine(scratch, 'none');

async function shell(runner, command, files = []) {
  const launch = {
    skillFolder: await scratch.newFolder(),
    workFolder: await scratch.newFolder(),
    startIn: 'work',
  };
  await fillFolder(launch.workFolder, files);
  const result = await runCommand(runner, ['sh', '-c', command], {
    launch,
    signal: AbortSignal.timeout(30_000),
  });
  return { ...result, folder: launch.workFolder };
}

/** The same command must work without the sandbox, or its failure inside would prove nothing. */
async function expectOnlyOutside(command) {
  expect((await shell(plain, command)).exitCode).toBe(0);
  expect((await shell(sandbox, command)).exitCode).not.toBe(0);
}

suiteThatNeeds({ 'a sandbox': sandbox.name === 'bubblewrap' }, 'bubblewrap', () => {
  test("hides the host's files", async () => {
    const folder = scratchFolder({ canary: 'secret' });
    chmodSync(folder, 0o755);
    await expectOnlyOutside(`cat ${folder}/canary`);
  });

  test("keeps the skill's own files read-only", () => expectOnlyOutside('touch $SKILL_DIR/new'));

  test('has no network, not even loopback', async () => {
    const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    onTestFinished(() => server.close());
    await once(server, 'listening');
    const { port } = server.address();
    await expectOnlyOutside(`node -e "net.connect(${port}, '127.0.0.1', () => process.exit(0))"`);
  });

  test("passes none of the runtime's environment", async () => {
    vi.stubEnv('HERMES_MODEL_API_KEY', 'canary-key');
    onTestFinished(() => vi.unstubAllEnvs());
    const { stdout } = await shell(sandbox, 'env; cat /proc/*/environ');
    expect(stdout).toContain('SKILL_DIR=/skill');
    expect(stdout).not.toContain('canary-key');
  });

  test('ends what a command leaves running', async () => {
    expect((await shell(sandbox, 'setsid sleep 600 & echo started')).stdout).toBe('started\n');
  });

  test('collects regular files, and never what a link points to', async () => {
    const outside = scratchFolder({ canary: 'secret' });
    const command = `cp in/a.txt b.txt; ln -s ${outside}/canary file; ln -s ${outside} folder; mkfifo pipe`;
    const { folder } = await shell(sandbox, command, [{ path: 'in/a.txt', content: Buffer.from('hello') }]);
    const found = {};
    await drainFolder(folder, async ({ path, read }) => void (read && (found[path] = String(await read()))));
    expect(found).toEqual({ 'in/a.txt': 'hello', 'b.txt': 'hello' });
    expect(readdirSync(folder)).toEqual([]);
    expect(existsSync(join(outside, 'canary'))).toBe(true);
  });
});
