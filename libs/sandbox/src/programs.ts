import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

export interface Interpreter {
  executable: string;
  /** The installation's root, whose `lib` folder the interpreter needs. */
  prefix: string;
}

const DESCRIBE_PYTHON =
  'import os,sys; assert sys.version_info >= (3, 9); print(os.path.realpath(sys.executable)); print(os.path.realpath(sys.base_prefix))';

/** Every file that `program` could mean on a PATH, in order. */
export function locate(program: string, path = process.env.PATH ?? ''): string[] {
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  return path
    .split(delimiter)
    .filter(Boolean)
    .flatMap((folder) => endings.map((ending) => join(folder, program + ending)))
    .filter((file) => {
      try {
        return statSync(file, { throwIfNoEntry: false })?.isFile();
      } catch {
        return false;
      }
    });
}

/** The Pythons of 3.9 or later on PATH that `user` can run. Each is asked, as it may be a version manager's shim. */
export async function* findPythons(user?: { uid: number; gid: number }): AsyncGenerator<Interpreter> {
  for (const candidate of [...locate('python3'), ...locate('python')]) {
    try {
      const { stdout } = await promisify(execFile)(candidate, ['-I', '-S', '-c', DESCRIBE_PYTHON], {
        ...user,
        timeout: 10_000,
      });
      const [executable, prefix] = stdout.trim().split(/\r?\n/);
      if (executable && prefix) yield { executable, prefix };
    } catch {
      // Too old, or out of that user's reach: the next may do.
    }
  }
}
