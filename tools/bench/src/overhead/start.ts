import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { percentile, round, type Benchmark } from '../benchmark.js';

const ROOT = resolve(import.meta.dirname, '../../../..');
const ROUNDS = 30;
const FIRST_RUNS = 5;

/** An installed `hsr ask` that a rule answers, with default settings, against a Node that does nothing. */
export const measure: Benchmark = async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'hsr-start-'));
  try {
    const hsr = install(scratch);
    /** No other variable: NODE_EXTRA_CA_CERTS, for one, slows both sides alike and so flatters the ratio. */
    const time = (home: string, file: string, args: string[], expected: RegExp): number => {
      const env = { PATH: process.env.PATH, HOME: join(scratch, home) };
      const began = performance.now();
      const output = execFileSync(file, args, { cwd: scratch, env, stdio: 'pipe', encoding: 'utf8' });
      const took = performance.now() - began;
      if (!expected.test(output)) throw new Error(`${file} printed ${JSON.stringify(output)}.`);
      return took;
    };
    const ask = (home: string): number =>
      time(home, hsr, ['ask', 'what time is it in Tokyo?'], /^It is \d\d:\d\d .*Asia\/Tokyo/);
    const [node, used, first]: [number[], number[], number[]] = [[], [], []];
    ask('used');
    for (let i = 0; i < ROUNDS; i++) {
      node.push(time('used', 'node', ['-e', '0'], /^$/));
      used.push(ask('used'));
      if (i % (ROUNDS / FIRST_RUNS) === 0) first.push(ask(`new-${i}`));
    }
    const median = (times: number[]): number => percentile(times, 0.5);
    return {
      start_vs_node: round(median(used) / median(node), 2),
      first_start_vs_node: round(median(first) / median(node), 2),
      start_ms: round(median(used), 1),
      first_start_ms: round(median(first), 1),
      node_start_ms: round(median(node), 1),
    };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
};

/** Packs what is built, installs the tarball in a new project, and returns its `hsr`. */
function install(scratch: string): string {
  const [source, project] = [join(scratch, 'package'), join(scratch, 'project')];
  const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { files: string[] };
  for (const name of manifest.files.filter((pattern) => !pattern.startsWith('!')))
    cpSync(join(ROOT, name), join(source, name), { recursive: true });
  // With its scripts, packing would build it again.
  writeFileSync(join(source, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const npm = (cwd: string, ...args: string[]): string =>
    execFileSync('npm', [...args, '--prefix', cwd, '--loglevel=error'], { cwd, encoding: 'utf8' }).trim();
  const tarball = join(source, npm(source, 'pack'));
  mkdirSync(project);
  npm(project, 'install', '--prefer-offline', '--no-audit', '--no-fund', tarball);
  return join(project, 'node_modules/.bin/hsr');
}
