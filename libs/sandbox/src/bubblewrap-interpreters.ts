import { copyFileSync, existsSync, linkSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Interpreter } from './programs.js';
import { sandboxUser, type Scratch } from './scratch.js';

export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'];

export function nodeArguments(scratch: Scratch): string[] {
  const executable = realpathSync(process.execPath);
  if (!sandboxUser || everyoneCanReach(executable)) {
    const prefix = dirname(dirname(executable));
    const npm = join(prefix, 'lib/node_modules/npm/bin/npm-cli.js');
    return [
      ...interpreterArguments({ executable, prefix }, ['node']),
      ...(existsSync(npm) ? ['--symlink', npm, '/hsr/bin/npm'] : []),
    ];
  }
  // Root's own Node, as nvm installs it. Such builds need nothing beside the one file.
  const copy = join(scratch.root, 'node');
  try {
    linkSync(executable, copy);
  } catch {
    copyFileSync(executable, copy);
  }
  return ['--ro-bind', copy, '/hsr/bin/node'];
}

/** Shows the executable and its libraries, not the whole prefix, which may be someone's home. */
export function interpreterArguments({ executable, prefix }: Interpreter, names: string[]): string[] {
  const hidden = [executable, join(prefix, 'lib'), join(prefix, 'lib64')].filter(
    (path) => !SYSTEM_FOLDERS.some((folder) => `${path}/`.startsWith(`${folder}/`)),
  );
  return [
    ...hidden.flatMap((path) => ['--ro-bind-try', path, path]),
    ...names.flatMap((name) => ['--symlink', executable, `/hsr/bin/${name}`]),
  ];
}

function everyoneCanReach(path: string): boolean {
  return (statSync(path).mode & 0o001) !== 0 && (path === dirname(path) || everyoneCanReach(dirname(path)));
}
