import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { HermesError, messageOf } from '@hermes/errors';
import { isManifestName } from '@hermes/skill-format';

const FORMAT_VERSION = 1;

/** Lets the skills under a path run where there is no sandbox. Returns the path as it was recorded. */
export function trustPath(dataDir: string, given: string, trusted = true): string {
  if (trusted && !existsSync(given)) throw new HermesError('not_found', `${given}: no such file or folder.`);
  const real = existsSync(given) ? realpathSync(given) : given;
  const path = isManifestName(basename(real)) ? dirname(real) : real;
  const before = trustedPaths(dataDir);
  if (!trusted && !before.includes(path))
    throw new HermesError('not_found', `${path} is not a trusted path.`);
  const paths = [...before.filter((other) => other !== path), ...(trusted ? [path] : [])];

  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const draft = `${fileIn(dataDir)}.${process.pid}`;
  writeFileSync(draft, `${JSON.stringify({ version: FORMAT_VERSION, paths }, null, 2)}\n`);
  renameSync(draft, fileIn(dataDir));
  return path;
}

export function isTrusted(dataDir: string, source: string): boolean {
  return trustedPaths(dataDir).some((path) => isUnder(path, source));
}

/** A manifest may be a link to elsewhere; it is its folder that holds the code. */
export function isUnder(root: string, source: string): boolean {
  const real = existsSync(source) ? [realpathSync(dirname(source)), realpathSync(source)] : [];
  return real[1] === root || `${real[0]}${sep}`.startsWith(root + sep);
}

function fileIn(dataDir: string): string {
  return join(dataDir, 'trusted.json');
}

function trustedPaths(dataDir: string): string[] {
  const file = fileIn(dataDir);
  if (!existsSync(file)) return [];
  try {
    const { version, paths } = JSON.parse(readFileSync(file, 'utf8')) as { version: number; paths: string[] };
    if (version > FORMAT_VERSION) throw new Error('it was written by a newer release');
    return [...paths];
  } catch (error) {
    throw new HermesError('corrupt', `Cannot read ${file}: ${messageOf(error)}`);
  }
}
