import { hash as digest } from 'node:crypto';
import { create } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { SkillPackageSchema, type SkillFile, type SkillPackage } from '@hermes/proto';
import { MAX_FOLDER_DEPTH, sizeProblem } from './limits.js';

const FORMAT_VERSION = 1;

/** A file above this size is left out of a stored or cached package, and fetched by its hash. */
export const LARGE_ASSET_BYTES = 1024 * 1024;

const MANIFEST = /^skill\.(md|ya?ml|json)$/i;

export function hashOf(content: Uint8Array | string): string {
  return digest('sha256', content);
}

/** Whether a relative path stays inside the folder that it is joined to, on every platform. */
export function isSafePath(path: string): boolean {
  if (/[\\\p{Cc}]/u.test(path) || /^[a-z]:/i.test(path)) return false;
  return path.split('/').every((part) => part !== '' && part !== '.' && part !== '..');
}

/** Makes the package of a skill's folder. The same name and files always give the same hash. */
export function packSkill(folder: string, files: { path: string; content: Uint8Array }[]): SkillPackage {
  const packed = create(SkillPackageSchema, {
    formatVersion: FORMAT_VERSION,
    folder,
    files: files
      .map(({ path, content }) => ({ path, content, hash: hashOf(content), size: content.length }))
      .sort((a, b) => (a.path < b.path ? -1 : 1)),
  });
  checkPaths(packed.files);
  packed.hash = packageHash(packed);
  return packed;
}

/** The package as it is stored and cached. Manifests stay whatever their size, so that it still parses. */
export function withoutLargeAssets(pkg: SkillPackage): SkillPackage {
  const travelsApart = (file: SkillFile): boolean =>
    file.size > LARGE_ASSET_BYTES && !MANIFEST.test(file.path);
  return {
    ...pkg,
    files: pkg.files.map((file) => (travelsApart(file) ? { ...file, content: undefined } : file)),
  };
}

/** Throws unless a package that came from elsewhere is exactly the one that `hash` names. */
export function verifyPackage(pkg: SkillPackage, hash: string): void {
  if (pkg.formatVersion > FORMAT_VERSION) {
    throw new HermesError('corrupt', `Skill package ${hash} was written by a newer release. Upgrade hsr.`);
  }
  const whole = (file: SkillFile): boolean =>
    file.content
      ? file.content.length === file.size && hashOf(file.content) === file.hash
      : file.size > LARGE_ASSET_BYTES;
  if (pkg.hash !== hash || packageHash(pkg) !== hash || !pkg.files.every(whole)) {
    throw new HermesError('corrupt', `Skill package ${hash} does not match its hash.`);
  }
  checkPaths(pkg.files);
}

function packageHash({ folder, files }: SkillPackage): string {
  return hashOf(JSON.stringify([folder, files.map((file) => [file.path, file.hash])]));
}

function checkPaths(files: SkillFile[]): void {
  const problem = sizeProblem(
    files.length,
    files.reduce((sum, { size }) => sum + size, 0),
  );
  if (problem) throw new HermesError('invalid_skill', `The skill is too large: ${problem}.`);
  for (const [i, { path }] of files.entries()) {
    if (path.split('/').length > MAX_FOLDER_DEPTH + 1)
      throw new HermesError(
        'invalid_skill',
        `A skill's folders nest at most ${MAX_FOLDER_DEPTH} deep: ${path.slice(0, 200)}`,
      );
    if (!isSafePath(path)) {
      throw new HermesError(
        'invalid_skill',
        `${JSON.stringify(path)} is not a path inside the skill's folder.`,
      );
    }
    if (path === files[i - 1]?.path) throw new HermesError('invalid_skill', `${path} is given twice.`);
  }
}
