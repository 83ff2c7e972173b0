import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, parse, resolve } from 'node:path';
import { HermesError } from '@hermes/errors';
import { MAX_FILE_BYTES, MAX_FILES, workspacePath } from '@hermes/workspace';

export interface LocalAttachment {
  path: string;
  content: Uint8Array;
}

/** A file enters the workspace under its own name, and a folder with all but its hidden files. */
export function readAttachments(paths: string[]): LocalAttachment[] {
  const found = new Map<string, string>();
  const add = (file: string, path: string): void => {
    const stats = statSync(file, { throwIfNoEntry: false });
    const refuse = (cause: string): HermesError =>
      new HermesError('invalid_request', `Cannot attach ${file}: ${cause}.`);
    if (!stats) throw refuse('no such file or folder');
    if (stats.isDirectory()) {
      for (const name of readdirSync(file))
        if (!name.startsWith('.')) add(join(file, name), `${path}/${name}`);
      return;
    }
    if (stats.size > MAX_FILE_BYTES) throw refuse(`a file may take at most ${MAX_FILE_BYTES / 2 ** 20} MiB`);
    if (found.size >= MAX_FILES) throw refuse(`a workspace holds at most ${MAX_FILES} files`);
    if ((found.get(path) ?? file) !== file) throw refuse(`${found.get(path)} has the same name`);
    found.set(path, file);
  };
  for (const path of paths) add(resolve(path), basename(resolve(path)));
  return [...found].map(([path, file]) => ({ path, content: readFileSync(file) }));
}

/** Saves a file that a skill made, beside any other of its name. Returns where. */
export function saveFile(folder: string, path: string, content: Uint8Array): string {
  const { dir, name, ext } = parse(join(folder, workspacePath(path)));
  for (let copy = 1; ; copy++) {
    const file = join(dir, copy === 1 ? name + ext : `${name}-${copy}${ext}`);
    if (!existsSync(file)) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { flag: 'wx' });
      return file;
    }
    if (statSync(file).isFile() && readFileSync(file).equals(content)) return file;
  }
}
