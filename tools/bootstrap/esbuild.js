import { cpSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

/** Files that the code finds by a relative URL, one folder up from its bundle. */
const ASSETS = {
  host: 'libs/sandbox/host',
  skills: 'libs/starter-skills/skills',
  worker: 'libs/embeddings/worker',
};

/** Packages that commands load at their start, which is quicker from one file. */
const BUNDLED = [
  '@bufbuild/protobuf',
  'commander',
  'diff',
  'env-paths',
  'fastest-levenshtein',
  'lru-cache',
  'p-limit',
  'stemmer',
  'ioredis',
  'json5',
  'minio',
  'pino',
  'yaml',
  'zod',
];

/** @type {string[]} */
export const EXTERNAL = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies).filter(
  (name) => !BUNDLED.includes(name),
);

/** @param {string[]} entryPoints @param {string} outdir @returns {Promise<import('esbuild').Metafile>} */
export async function bundle(entryPoints, outdir) {
  const { metafile } = await build({
    entryPoints,
    outdir,
    bundle: true,
    splitting: true,
    metafile: true,
    external: EXTERNAL,
    // For the CommonJS packages among those bundled.
    banner: {
      js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
    },
    platform: 'node',
    format: 'esm',
    target: 'node20',
    // Less to parse at each start. Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    logLevel: 'warning',
  });
  return metafile;
}

/** The web page, which the gateway finds one folder up from its bundle. @param {string} folder */
export async function bundleConsole(folder) {
  await build({
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map(
      (name) => `apps/console/src/${name}`,
    ),
    outdir: `${folder}/console`,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
  });
}

/** @param {string} folder @param {(name: string) => boolean} [wanted] */
export function copyAssets(folder, wanted = () => true) {
  for (const [name, from] of Object.entries(ASSETS)) {
    if (wanted(name))
      cpSync(from, `${folder}/${name}`, {
        recursive: true,
        filter: (path) => !/__pycache__|_cache$/.test(path),
      });
  }
}
