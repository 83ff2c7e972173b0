import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Egress, fillFolder, HostProcess, probeMachine, runCommand, Scratch } from './index.js';

const has = (program) => spawnSync(program, ['--version']).status === 0;
const limits = { memoryBytes: 128 << 20, processes: 48, diskBytes: 8 << 20 };
const signal = new AbortController().signal;

suiteThatNeeds({ Podman: has('podman') && has('runc') }, 'the container runner, on Podman', () => {
  let home, engine, scratch, runner;

  // An engine with storage of its own, and an image of this machine's programs, so that nothing is downloaded.
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'hsr-podman-'));
    engine = join(home, 'engine');
    const flags = `--root ${home}/store --runroot ${home}/run --tmpdir ${home}/tmp --storage-opt overlay.skip_mount_home=true --runtime runc --cgroup-manager cgroupfs --events-backend none`;
    writeFileSync(engine, `#!/bin/sh\nexec podman ${flags} "$@"\n`, { mode: 0o755 });
    const build = `mkdir -p root/bin root/tmp
      for program in "$0" /bin/sh /bin/ls /bin/cat /bin/sleep; do
        cp -L "$program" root/bin; for library in $(ldd "$program" | grep -o '/[^ ]*'); do cp -L --parents $library root; done
      done
      tar -C root -c . | ./engine import --quiet - localhost/skills`;
    execFileSync('sh', ['-ec', build, process.execPath], { cwd: home, stdio: 'pipe' });
    scratch = new Scratch();
    const machine = await probeMachine(scratch, 'docker', { engine, image: 'localhost/skills' });
    expect(machine.probes).toEqual([{ runner: 'container', problem: '' }]);
    runner = machine.runner;
  });
  afterAll(() => {
    scratch?.close();
    rmSync(home, { recursive: true, force: true });
  });

  const launchOf = async (more) => ({
    skillFolder: await scratch.newFolder(),
    workFolder: await scratch.newFolder(),
    startIn: 'work',
    limits,
    ...more,
  });
  const node = async (code, more) =>
    runCommand(runner, ['node', '-e', code], { launch: await launchOf(more), signal });
  const containers = () => execFileSync(engine, ['ps', '--all', '--quiet'], { encoding: 'utf8' });

  test('knows the programs of its image, and says why another image cannot run', async () => {
    expect([runner.has('node'), runner.has('python3')]).toEqual([true, false]);
    const { sandboxProblem } = await probeMachine(scratch, 'docker', { engine, image: 'localhost/absent' });
    expect(sandboxProblem).toContain('cannot run localhost/absent');
  });

  test("writes to the workspace only, and sees neither the host's files nor its environment", async () => {
    const outside = scratchFolder({ canary: 'secret' });
    const launch = await launchOf({ env: { TOKEN: 'granted' } });
    const command = `echo $TOKEN $VITEST; cat; echo > made; echo > /skill/x || echo > /x || cat ${outside}/canary || echo held`;
    expect(
      (await runCommand(runner, ['sh', '-c', command], { launch, input: 'input\n', signal })).stdout,
    ).toBe('granted\ninput\nheld\n');
    expect(readdirSync(launch.workFolder)).toEqual(['made']);
  });

  test('keeps a handler warm, and leaves no container when it is stopped', async () => {
    const launch = await launchOf();
    const code =
      'let n = 0; export default ({ spin }) => { console.log("noise"); for (const end = Date.now() + 20e3; spin && Date.now() < end; ); return ++n; };';
    await fillFolder(launch.skillFolder, [{ path: 'main.mjs', content: Buffer.from(code) }]);
    const host = await HostProcess.start(runner, { language: 'node', file: 'main.mjs' }, { launch, signal });
    const call = (args, until = signal) => host.request({ op: 'call', arguments: args, context: {} }, until);
    expect([await call({}), await call({})]).toEqual([1, 2]);
    expect(containers()).not.toBe('');
    await expect(call({ spin: true }, AbortSignal.timeout(100))).rejects.toThrow(/timeout/);
    expect(containers()).toBe('');
  });

  test('has a network only through the proxy', async () => {
    const server = createServer((_request, reply) => reply.end('reached')).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const fetching = (host) =>
      `fetch('http://${host}:${server.address().port}').then((r) => r.text()).then(console.log)`;
    expect((await node(fetching('127.0.0.1'))).stderr).toContain('ECONNREFUSED');

    const socket = join(scratch.root, 'egress.sock');
    const egress = await Egress.listen(socket, async () => [{ address: '127.0.0.1', family: 4 }]);
    onTestFinished(() => egress.close());
    expect((await node(fetching('api.test'), { egress: { socket, toLoopback: false } })).stdout).toBe(
      'reached\n',
    );
  });

  test('holds a skill to its memory, processes and disk', async () => {
    await expect(node('Buffer.alloc(200 << 20, 1)')).rejects.toThrow('memory_mb');
    const forks = await runCommand(runner, ['sh', '-c', `for i in ${'1 '.repeat(60)}; do sleep 5 & done`], {
      launch: await launchOf(),
      signal,
    });
    expect(forks.stderr).toMatch(/fork/);
    await expect(
      node('fs.writeFileSync("big", Buffer.alloc(12 << 20, 1)); setTimeout(() => {}, 20e3)'),
    ).rejects.toThrow('disk_mb');
    expect(containers()).toBe('');
  });
});
