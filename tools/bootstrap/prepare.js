// Installs and builds whatever is missing or stale. It runs before any package is there, so it imports none.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const SOURCES = ['apps', 'libs', 'proto/hermes', 'proto/src', 'tools/bootstrap'];
const LOCK = join(ROOT, '.cache', 'prepare.lock');

/** @param {string} name @returns {string} the script behind a package's command */
export function binOf(name) {
  const folder = join(ROOT, 'node_modules', name);
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return join(folder, typeof bin === 'string' ? bin : bin[basename(name)]);
}

const STEPS = [
  {
    doing: 'Installing dependencies',
    stamp: 'node_modules/.hsr-stamp',
    wanted: () =>
      digest([process.platform, process.arch, readFileSync(join(ROOT, 'package-lock.json'), 'utf8')]),
    // No dependency needs an install script: the binaries come as packages.
    argv: () => [
      process.env.npm_execpath ?? npmBesideNode(),
      'ci',
      '--include=dev',
      '--ignore-scripts',
      '--loglevel=error',
    ],
  },
  {
    doing: 'Building',
    stamp: 'dist/.hsr-stamp',
    wanted: () =>
      digest([
        String(existsSync(join(ROOT, 'proto/gen'))),
        ...SOURCES.flatMap((folder) => stampsUnder(join(ROOT, folder))),
      ]),
    argv: () => [binOf('nx'), 'run', 'cli:build', '--outputStyle=static'],
  },
];

export async function prepare() {
  if (STEPS.every(isFresh)) return;
  await lock();
  try {
    for (const step of STEPS) {
      if (isFresh(step)) continue;
      console.error(`hsr: ${step.doing}…`);
      run(step.argv());
      writeFileSync(join(ROOT, step.stamp), step.wanted());
    }
  } finally {
    rmSync(LOCK, { force: true });
  }
}

/** @param {(typeof STEPS)[number]} step */
function isFresh({ stamp, wanted }) {
  return existsSync(join(ROOT, stamp)) && readFileSync(join(ROOT, stamp), 'utf8') === wanted();
}

/** Its output is shown only if it fails: standard output belongs to the command. @param {string[]} argv */
function run(argv) {
  const PATH = [join(ROOT, 'node_modules', '.bin'), process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, NX_DAEMON: 'false', NX_NO_CLOUD: 'true', NX_ISOLATE_PLUGINS: 'false' };
  const { status, stdout, stderr, error } = spawnSync(process.execPath, argv, {
    cwd: ROOT,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  if (status !== 0) throw new Error(`that failed.\n${error?.message ?? `${stdout}${stderr}`}`);
}

/** Two commands started at once must not both install. */
async function lock() {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  for (;;) {
    try {
      return writeFileSync(LOCK, String(process.pid), { flag: 'wx' });
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') throw error;
    }
    await setTimeout(200);
    try {
      process.kill(Number(readFileSync(LOCK, 'utf8')) || NaN, 0);
    } catch {
      rmSync(LOCK, { force: true }); // Its holder was killed.
    }
  }
}

/** @param {string} folder @returns {string[]} */
function stampsUnder(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (/\.test\.ts$|__pycache__/.test(entry.name)) return [];
    if (entry.isDirectory()) return stampsUnder(path);
    const { size, mtimeMs } = statSync(path);
    return [`${path}:${size}:${mtimeMs}`];
  });
}

/** @param {string[]} parts */
function digest(parts) {
  return createHash('sha256').update(parts.join('\n')).digest('hex');
}

function npmBesideNode() {
  const script = 'node_modules/npm/bin/npm-cli.js';
  const places = [join(process.execPath, '../../lib', script), join(process.execPath, '..', script)];
  return places.find(existsSync) ?? 'npm';
}
