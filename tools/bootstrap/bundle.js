// Builds dist/: the CLI with every app and lib in it, beside the files that they find by relative URL.
import { cpSync, renameSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const ASSETS = {
  host: 'libs/sandbox/host',
  skills: 'libs/starter-skills/skills',
  worker: 'libs/embeddings/worker',
};

// Built aside and then moved, so that a failed build leaves no half of one.
const draft = `.cache/dist-${process.pid}`;
await build({
  entryPoints: ['apps/cli/src/main.ts'],
  outdir: `${draft}/cli`,
  bundle: true,
  splitting: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
  logLevel: 'warning',
});
for (const [name, from] of Object.entries(ASSETS)) {
  cpSync(from, `${draft}/${name}`, { recursive: true, filter: (path) => !/__pycache__|_cache$/.test(path) });
}
rmSync('dist', { recursive: true, force: true });
renameSync(draft, 'dist');
