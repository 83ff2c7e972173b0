import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { redactorOf } from '@hermes/audit';
import { HermesError, messageOf } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { isSafePath, NEED_FORMS } from '@hermes/skill-format';
import { LRUCache } from 'lru-cache';

/** With a prefix, no grant can name one of the runtime's own credentials. */
export const SECRET_PREFIX = 'SKILL_SECRET_';
/** How soon a changed file is noticed. */
const FRESH_MS = 5000;
/** Removing anything shorter would damage more than it protects. */
export const MIN_SECRET_CHARS = 6;

/** The values of secrets, which only an executor has. */
export class Secrets {
  private readonly files = new LRUCache<string, string>({ max: 5000, ttl: FRESH_MS });

  constructor(private readonly platform: Platform) {}

  /** `team` owns the skill. Its own file comes first, then the file for all, then the environment. */
  async valueOf(name: string, team: string): Promise<string | undefined> {
    const { config, env } = this.platform;
    if (!NEED_FORMS.secret(name)) return undefined;
    const value =
      (team && (await this.read(config.skills.secrets_dir, `${team}/${name}`))) ||
      (await this.read(config.skills.secrets_dir, name)) ||
      env[SECRET_PREFIX + name];
    redactorOf(this.platform).add(value);
    return value;
  }

  private async read(folder: string | undefined, path: string): Promise<string> {
    if (!folder || !isSafePath(path)) return '';
    let value = this.files.get(path);
    if (value === undefined) {
      value = await readFile(join(folder, path), 'utf8').catch((error: NodeJS.ErrnoException) => {
        if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(error.code ?? '')) return '';
        throw new HermesError('unavailable', `A secret's file cannot be read: ${messageOf(error)}`);
      });
      this.files.set(path, (value = value.replace(/\r?\n$/, '')));
    }
    return value;
  }
}

/** Overwrites secrets in a file's bytes. The length stays, so that a binary format still opens. */
export function scrub(content: Uint8Array, secrets: string[]): void {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  for (const secret of secrets.map((text) => Buffer.from(text))) {
    for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + secret.length))
      bytes.fill('*', at, at + secret.length);
  }
}
