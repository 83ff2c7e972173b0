// npm's `prepare`: builds dist/ before the package is packed, or installed from git.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { binOf, ROOT } from './prepare.js';

const env = { ...process.env, PATH: [join(ROOT, 'node_modules', '.bin'), process.env.PATH].join(delimiter) };
/** Standard output is npm's, which names the tarball there. @param {string[]} argv */
const node = (argv, cwd = ROOT) =>
  execFileSync(process.execPath, argv, { cwd, env, stdio: ['ignore', 2, 2] });

// A fresh clone has no build tools, nor does a global install from git get them.
if (!existsSync(join(ROOT, 'node_modules/@bufbuild/buf'))) {
  node([
    process.env.npm_execpath ?? 'npm',
    'ci',
    '--global=false',
    '--prefix=.',
    '--include=dev',
    '--ignore-scripts',
    '--dry-run=false',
  ]);
}
node([binOf('@bufbuild/buf'), 'generate'], join(ROOT, 'proto'));
node(['tools/bootstrap/bundle.js']);
