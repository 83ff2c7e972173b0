import { execFile } from 'node:child_process';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HermesError } from '@hermes/errors';
import { withLock } from './lock.js';
import type { ListedObject, StoredObject } from './object-store.js';

/** A file to write, or with no bytes, to remove. */
export interface Edit {
  key: string;
  bytes?: Uint8Array;
}

const TIMEOUT_MS = 120_000;
const LOCK = 'hsr-lock';
const DRAFT = 'refs/hsr/draft';
const AUTHOR = { name: 'hsr', email: 'hsr@localhost' };

/** The git commands that a store needs. Reads come from the commit at HEAD, never from working files. */
export class GitRepository {
  private constructor(
    private readonly path: string,
    private readonly bare: boolean,
  ) {}

  /** If `path` holds no repository, one is cloned from `url`, or else made empty. */
  static async open(path: string, url?: string): Promise<GitRepository> {
    const isBare = (): boolean => existsSync(join(path, 'HEAD')) && existsSync(join(path, 'objects'));
    const exists = (): boolean => existsSync(join(path, '.git', 'objects')) || isBare();
    if (!exists()) {
      await withLock(url ? `${path}.lock` : join(path, '.git', LOCK), async () => {
        if (exists()) return;
        await (url ? clone(url, path) : git(dirname(path), ['init', '--quiet', path]));
      });
    }
    return new GitRepository(path, isBare());
  }

  /** Runs `work` while no other hsr process changes this repository. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    return withLock(join(await this.text('rev-parse', '--absolute-git-dir'), LOCK), work);
  }

  /** A bare repository is the shared one itself, so it follows no other. */
  async hasOrigin(): Promise<boolean> {
    return !this.bare && (await this.text('remote')).split('\n').includes('origin');
  }

  /** Empty on a branch with no commits. */
  head(): Promise<string> {
    return this.resolve('HEAD');
  }

  async read(keys: string[]): Promise<(StoredObject | undefined)[]> {
    const output = await git(this.path, ['cat-file', '--batch'], keys.map((key) => `HEAD:${key}\n`).join(''));
    let offset = 0;
    return keys.map(() => {
      const start = output.indexOf('\n', offset) + 1;
      const [, etag, type, size] = /^(\w+) (\w+) (\d+)\n$/.exec(output.toString('utf8', offset, start)) ?? [];
      offset = size === undefined ? start : start + Number(size) + 1;
      return etag && type === 'blob' ? { etag, bytes: output.subarray(start, offset - 1) } : undefined;
    });
  }

  /** Regular files at any depth, or the folders one level down. Links and submodules are left out. */
  async list(prefix: string, what: 'files' | 'folders'): Promise<ListedObject[]> {
    const head = await this.head();
    if (!head) return [];
    const output = await git(this.path, [
      'ls-tree',
      '-lz',
      what === 'files' ? '-r' : '-d',
      head,
      '--',
      prefix,
    ]);
    return [...output.toString().matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)]
      .filter(([, mode]) => mode?.startsWith(what === 'files' ? '100' : '040'))
      .map(([, , etag = '', size, key = '']) => ({ key, etag, size: Number(size) || 0 }));
  }

  /** Makes a commit that no branch points to yet. */
  async draft(parent: string, edits: Edit[]): Promise<string> {
    const data = (bytes: Uint8Array): Uint8Array[] => [Buffer.from(`data ${bytes.length}\n`), bytes];
    const lines = edits.map(({ key, bytes }) => `${bytes ? 'Write' : 'Remove'} ${key}`);
    const message = lines.length === 1 ? lines : [`Change ${lines.length} files`, '', ...lines];
    const stream = Buffer.concat([
      Buffer.from(`reset ${DRAFT}\ncommit ${DRAFT}\ncommitter ${AUTHOR.name} <${AUTHOR.email}> now\n`),
      ...data(Buffer.from(`${message.join('\n')}\n`)),
      Buffer.from(parent ? `from ${parent}\n` : ''),
      ...edits.flatMap(({ key, bytes }) =>
        bytes
          ? [Buffer.from(`M 100644 inline ${JSON.stringify(key)}\n`), ...data(bytes)]
          : [Buffer.from(`D ${JSON.stringify(key)}\n`)],
      ),
      // Without this line, a stream that was cut short makes no commit.
      Buffer.from('done\n'),
    ]);
    await git(this.path, ['fast-import', '--quiet', '--force', '--done', '--date-format=now'], stream);
    return this.resolve(DRAFT);
  }

  /** Moves the branch, and any working files, to a child of `parent`. Throws if it has moved on. */
  async advance(parent: string, commit: string): Promise<void> {
    if (this.bare) await this.text('update-ref', 'HEAD', commit, parent);
    else await this.text('merge', '--quiet', '--ff-only', commit);
  }

  async push(commit: string): Promise<void> {
    await this.text('push', '--quiet', 'origin', `${commit}:refs/heads/${await this.branch()}`);
  }

  async pull(): Promise<void> {
    const remote = `refs/remotes/origin/${await this.branch()}`;
    const before = await this.resolve(remote);
    await this.text('fetch', '--quiet', 'origin');
    const theirs = await this.resolve(remote);
    // With no commits of its own it follows a rewritten history too, or the next push would undo a purge.
    if (before && theirs && theirs !== before && before === (await this.head())) {
      await (this.bare
        ? this.text('update-ref', 'HEAD', theirs, before)
        : this.text('reset', '--quiet', '--keep', theirs));
      return;
    }
    if (!theirs || (await this.contains(theirs))) return;
    const wasMerging = await this.resolve('MERGE_HEAD');
    try {
      await this.text('merge', '--quiet', '--ff', '--no-edit', theirs);
    } catch (error) {
      if (!wasMerging && (await this.resolve('MERGE_HEAD'))) await this.text('merge', '--abort');
      throw error;
    }
  }

  async contains(commit: string): Promise<boolean> {
    const head = await this.head();
    return head === commit || (head !== '' && (await this.text('rev-list', '-1', commit, `^${head}`)) === '');
  }

  private branch(): Promise<string> {
    return this.text('symbolic-ref', '--short', 'HEAD');
  }

  private resolve(name: string): Promise<string> {
    return this.text('rev-list', '-1', '--ignore-missing', name, '--');
  }

  private async text(...args: string[]): Promise<string> {
    return (await git(this.path, args)).toString().trim();
  }
}

/** Through another name, so that a clone that was cut short is never taken for a whole one. */
async function clone(url: string, path: string): Promise<void> {
  const partial = `${path}.partial`;
  rmSync(partial, { recursive: true, force: true });
  await git(dirname(path), ['clone', '--quiet', '--', url, partial]);
  renameSync(partial, path);
}

function git(cwd: string, args: string[], input: string | Buffer = ''): Promise<Buffer> {
  const env = {
    ...process.env,
    // A git hook that runs hsr sets these for its own repository.
    ...{ GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined },
    ...{ GIT_AUTHOR_NAME: AUTHOR.name, GIT_AUTHOR_EMAIL: AUTHOR.email },
    ...{ GIT_COMMITTER_NAME: AUTHOR.name, GIT_COMMITTER_EMAIL: AUTHOR.email },
    ...{ GIT_TERMINAL_PROMPT: '0', GIT_LITERAL_PATHSPECS: '1' },
  };
  const options = { cwd, env, encoding: 'buffer', maxBuffer: Infinity, timeout: TIMEOUT_MS } as const;
  return new Promise((resolve, reject) => {
    const child = execFile('git', args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const said = stderr.toString().trim() || stdout.toString('utf8', 0, 1000).trim() || error.message;
      const withoutPassword = said.replace(/\/\/[^/\s]*@/g, '//');
      reject(new HermesError('unavailable', `git ${args[0]} failed in ${cwd}: ${withoutPassword}`));
    });
    child.stdin?.on('error', () => {}).end(input); // An early exit is reported above.
  });
}
