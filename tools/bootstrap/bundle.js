// Builds dist/: the CLI with every app and lib in it, beside the files that they find by relative URL.
import { cpSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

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
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

// Built aside and then moved, so that a failed build leaves no half of one.
const draft = `.cache/dist-${process.pid}`;
await build({
  entryPoints: ['apps/cli/src/main.ts'],
  outdir: `${draft}/cli`,
  bundle: true,
  splitting: true,
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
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
for (const [name, from] of Object.entries(ASSETS)) {
  cpSync(from, `${draft}/${name}`, { recursive: true, filter: (path) => !/__pycache__|_cache$/.test(path) });
}
rmSync('dist', { recursive: true, force: true });
renameSync(draft, 'dist');
