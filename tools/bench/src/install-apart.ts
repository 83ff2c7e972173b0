import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

/** Installs a benchmark's peers in a folder of their own, so that none enters the product's install. Returns it. */
export async function installApart(name: string, dependencies: Record<string, string>): Promise<string> {
  const home = resolve(import.meta.dirname, '../../../.cache/bench', name);
  const manifest = JSON.stringify({ private: true, dependencies });
  const stamp = join(home, 'installed.json');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === manifest) return home;
  console.error(`Installing ${Object.keys(dependencies).join(', ')} in ${home}`);
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, 'package.json'), manifest);
  const flags = ['--prefix', home, '--ignore-scripts', '--no-audit', '--no-fund'];
  await promisify(execFile)('npm', ['install', ...flags], { cwd: home });
  writeFileSync(stamp, manifest);
  return home;
}
