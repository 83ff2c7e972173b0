import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { openFolderStore } from '@hermes/object-store';
import { freePort, haveServer, startMinio } from '@hermes/services';
import { hashOf } from '@hermes/skill-format';
import { PIECE_BYTES, SkillStore } from '@hermes/skill-store';
import { scratchFolder, suiteThatNeeds, writeTree } from '@hermes/testing';
import { expect, it, onTestFinished, vi } from 'vitest';

const CLI = resolve(import.meta.dirname, '../../../../../dist/cli/main.js');
const ENV = {
  PATH: process.env.PATH,
  HERMES_DATA_DIR: 'data',
  HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
};
const manifest = (name: string, description: string) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n`;

/** The built command, run in `cwd`. */
function hsrIn(cwd: string, env: object = {}) {
  return (line: string) =>
    new Promise<{ code: unknown; stdout: string; stderr: string }>((done) =>
      execFile(
        process.execPath,
        [CLI, ...line.split(' ')],
        { cwd, env: { ...ENV, ...env } },
        (error, stdout, stderr) => done({ code: error?.code ?? 0, stdout, stderr }),
      ),
    );
}

async function serve(cwd: string, env: object = {}) {
  const port = await freePort();
  const child = spawn(process.execPath, [CLI, 'serve', '--port', `${port}`], {
    cwd,
    env: { ...ENV, ...env },
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  onTestFinished(async () => void (child.kill(), await exited));
  const url = `http://127.0.0.1:${port}`;
  await vi.waitFor(async () => expect((await fetch(`${url}/readyz`)).ok).toBe(true), 30_000);
  return url;
}

it('publishes a tree and a catalog past their bad skills, and says what became of each', async () => {
  const hsr = hsrIn(
    scratchFolder({
      'tree/a/SKILL.md': manifest('notes', 'one'),
      'tree/b/SKILL.md': manifest('notes', 'the same name'),
      'tree/c/SKILL.md': '',
      'tree/d/deep/SKILL.md': manifest('deep', 'one'),
      'tools.jsonl':
        '{"name": "first", "description": "one"}\n{broken\n{"name": "last", "description": "one"}\n',
    }),
  );
  const { code, stdout, stderr } = await hsr('publish tree tools.jsonl');
  expect(stdout.match(/^\S+/gm)).toEqual(['default/notes', 'default/deep', 'default/first', 'default/last']);
  for (const said of ['is named "notes" too', 'tree/c: not published', 'tools.jsonl:2', '7 of 7']) {
    expect(stderr).toContain(said);
  }
  expect(code).toBe(1);

  const again = await hsr('publish tree/a/SKILL.md --json');
  expect(JSON.parse(again.stdout)).toMatchObject([{ id: 'default/notes', version: 1, status: 'unchanged' }]);
  expect((await hsr('publish missing')).code).toBe(1);
  expect((await hsr('publish tree --canary 101')).code).toBe(2);
});

it('takes a skill through a release, and a running server sees each step at once', async () => {
  const cwd = scratchFolder({ 'notes/SKILL.md': manifest('notes', 'one') });
  const hsr = hsrIn(cwd);
  const url = await serve(cwd);
  async function servedAfter(line: string) {
    expect(await hsr(line)).toMatchObject({ code: 0 });
    const { data } = await (await fetch(`${url}/v1/skills?query=notes`)).json();
    return data.find(({ id }: { id: string }) => id === 'default/notes')?.description;
  }

  expect(await servedAfter('publish notes')).toBe('one');
  writeTree(cwd, { 'notes/SKILL.md': manifest('notes', 'two') });
  expect(await servedAfter('publish notes --canary 100')).toBe('two');
  expect((await hsr('versions notes')).stdout).toMatch(/v1 .* stable .*\nv2 .* canary 100% /);
  expect((await hsr(`diff notes --url ${url}`)).stdout).toContain('-description: one\n+description: two');
  expect(await servedAfter('canary notes 0')).toBe('one');
  expect(await servedAfter(`rollback default/notes v2 --url ${url}`)).toBe('two');
  expect(await servedAfter('unpublish notes')).toBeUndefined();
  expect((await hsr('skills share notes --with all')).stdout).toBe(
    'default/notes: unpublished; shared with all\n',
  );
  expect(await hsr('promote notes')).toMatchObject({ code: 1, stderr: expect.stringContaining('No canary') });
});

it('says why a source folder was not taken', async () => {
  const hsr = hsrIn(scratchFolder({ 'data/store/teams/acme/source/half/main.py': '' }));
  expect(JSON.parse((await hsr('skills status --json')).stdout)).toMatchObject([
    { id: 'acme/half', stable: null, problem: expect.stringContaining('neither SKILL.md nor skill.yaml') },
  ]);
});

suiteThatNeeds({ MinIO: await haveServer('minio') }, 'a backup', () => {
  it('carries a skill too large for one request through a gateway on S3 and into a folder', async () => {
    const minio = await startMinio();
    onTestFinished(minio.stop);
    const url = await serve(scratchFolder(), {
      ...minio.env,
      HERMES_PERSISTENCE_LAYER_BACKEND: 's3',
      HERMES_PERSISTENCE_LAYER_S3_ENDPOINT: minio.endpoint,
      HERMES_PERSISTENCE_LAYER_S3_BUCKET: minio.bucket,
    });
    const asset = randomBytes(PIECE_BYTES + 1000);
    const cwd = scratchFolder({ 'big/SKILL.md': manifest('big', 'one'), 'big/model.bin': asset });
    const hsr = hsrIn(cwd);
    expect(await hsr(`publish big --url ${url}`)).toMatchObject({ code: 0 });
    expect(await hsr(`export all.gz --url ${url}`)).toMatchObject({ stdout: 'Exported 1 skill to all.gz\n' });

    writeFileSync(`${cwd}/cut.gz`, readFileSync(`${cwd}/all.gz`).subarray(0, 5000));
    for (const file of ['cut.gz', 'big/SKILL.md', 'missing']) {
      expect(await hsr(`import ${file}`)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('not a whole'),
      });
    }
    expect(await hsr('import all.gz')).toMatchObject({ code: 0, stdout: 'Imported 1 skill; 0 unchanged\n' });
    const store = new SkillStore(openFolderStore(`${cwd}/data/store`));
    expect(asset.equals(await store.getAsset('default', hashOf(asset)))).toBe(true);
  });
});
