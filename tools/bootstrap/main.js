// What the npm scripts run: it prepares the checkout, then does the task.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { binOf, prepare, ROOT } from './prepare.js';

const [task = '', ...args] = process.argv.slice(2);
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);

/** @type {Record<string, () => string[]>} */
const TOOLS = {
  test: () => [binOf('vitest'), 'run', '--maxWorkers', '2', '--exclude', '**/*.slow.test.ts'],
  'test:slow': () => [binOf('vitest'), 'run', ...(args.length > 0 ? [] : ['.slow.test.ts'])],
  cluster: () => ['--import', 'tsx', 'tools/cluster/src/main.ts'],
  'test:model': () => ['--import', 'tsx', 'tools/real-model/src/main.ts'],
  bench: () => ['--import', 'tsx', 'tools/bench/src/main.ts'],
  services: () => ['--import', 'tsx', 'tools/services/src/main.ts'],
  lint: () => [binOf('nx'), 'run-many', '-t', 'lint', 'typecheck', 'format-check', '--outputStyle=static'],
};

try {
  if (major === 20 ? minor < 20 : major < 22 || (major === 22 && minor < 3))
    throw new Error(`Node 20.20, or 22.3 or later, is needed; this is ${process.version}.`);
  await prepare();
} catch (error) {
  console.error(`hsr: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}

const tool = TOOLS[task];
if (tool) {
  const child = spawn(process.execPath, [...tool(), ...args], { cwd: ROOT, stdio: 'inherit' });
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM']))
    process.on(signal, () => child.kill(signal));
  child.on('exit', (code) => process.exit(code ?? 1));
} else {
  // In this process, so that signals reach it, and in the user's own folder, which npm has left.
  const main = join(ROOT, 'dist/cli/main.js');
  if (process.env.INIT_CWD && process.env.npm_lifecycle_event === task) process.chdir(process.env.INIT_CWD);
  process.argv = [process.execPath, main, ...(task === 'start' ? ['start'] : []), ...args];
  await import(pathToFileURL(main).href);
}
