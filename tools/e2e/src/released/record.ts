// Records this release in tools/e2e/released/VERSION, for every later one to be tested against. Build first.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { startRuntime } from '@hermes/cli';
import { loadConfig } from '@hermes/config';
import { silentLogger } from '@hermes/telemetry';
import { dataAsText } from './data-as-text.js';
import { publicNames } from './public-names.js';
import { readBack, READING_ENV as env } from './read-back.js';
import { storeSamples } from './store-samples.js';

const ROOT = resolve(import.meta.dirname, '../../../..');
const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { version: string };
const target = join(ROOT, 'tools/e2e/released', version);
if (existsSync(target)) throw new Error(`${version} is recorded already, and a record is never changed.`);

const folder = mkdtempSync(join(tmpdir(), 'hsr-release-'));
try {
  const dataDir = join(folder, 'data');
  const keys = await storeSamples(folder);
  const [data, at] = [dataAsText(dataDir), new Date()];

  const config = loadConfig({ file: devNull, dataDir, env });
  const runtime = await startRuntime({ config, dataDir, skills: [], stays: true, env, logger: silentLogger });
  try {
    const { url } = await runtime.serve();
    const replies = await readBack(runtime, url);
    const files = { data, expected: { at, keys, replies }, names: await publicNames(url) };
    mkdirSync(target, { recursive: true });
    for (const [name, value] of Object.entries(files))
      writeFileSync(join(target, `${name}.json`), `${JSON.stringify(value, null, 2)}\n`);
  } finally {
    await runtime.close();
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
