// Builds one app alone, as its image holds it: `node bundle-app.js APP FOLDER [--with-packages]`, then `node FOLDER/app/main.js`.
import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { bundleConsole, bundleForNode, copyAssets, EXTERNAL } from './esbuild.js';
import { writeNotices } from './notices.js';

const [app, folder = '', withPackages] = process.argv.slice(2);
const server = await bundleForNode({
  entryPoints: [`apps/${app}/src/main.ts`],
  outdir: join(folder, 'app'),
  format: 'esm',
  splitting: true,
  // For the CommonJS packages among those bundled.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  // Packages are found below by their names in the text, so no line may break beside one.
  lineLimit: 0,
});
writeNotices(folder, app === 'gateway' ? [server, await bundleConsole(folder)] : [server]);

/** @param {string} name */
const codeIn = (name) =>
  existsSync(join(folder, name))
    ? readdirSync(join(folder, name))
        .map((file) => readFileSync(join(folder, name, file), 'utf8'))
        .join('\n')
    : '';
const code = codeIn('app');
copyAssets(folder, (name) => code.includes(`"../${name}`));
writeFileSync(join(folder, 'package.json'), '{ "type": "module" }\n');

if (withPackages) {
  // By name in the text, as the bundler does not see the worker.
  const all = code + codeIn('worker');
  const modules = realpathSync('node_modules');
  const copied = new Set();
  /** @param {string} name @param {string} from */
  const copy = (name, from) => {
    while (!existsSync(join(from, 'node_modules', name)) && from !== dirname(modules)) from = dirname(from);
    const found = join(from, 'node_modules', name);
    // One that is absent is optional, and for another platform.
    if (!existsSync(found) || copied.has(found)) return;
    copied.add(found);
    cpSync(found, join(folder, 'node_modules', relative(modules, found)), {
      recursive: true,
      filter: (path) => !/\.(map|d\.[cm]?ts)$/.test(path),
    });
    const {
      dependencies,
      optionalDependencies,
      peerDependencies = {},
      peerDependenciesMeta = {},
    } = JSON.parse(readFileSync(join(found, 'package.json'), 'utf8'));
    const peers = Object.keys(peerDependencies).filter((peer) => !peerDependenciesMeta[peer]?.optional);
    for (const needed of [...Object.keys({ ...dependencies, ...optionalDependencies }), ...peers])
      copy(needed, found);
  };
  rmSync(join(folder, 'node_modules'), { recursive: true, force: true });
  for (const name of EXTERNAL)
    if (new RegExp(`(\\(|from ?|import ?)["']${name}["'/]`).test(all)) copy(name, dirname(modules));
  // BullMQ asks for it by name, though the apps hand it their own connections.
  if (copied.has(join(modules, 'bullmq'))) copy('ioredis', dirname(modules));
}
