// Builds dist/: the CLI with every app and lib in it, beside the files that they find by relative URL.
import { renameSync, rmSync } from 'node:fs';
import { bundle, copyAssets } from './esbuild.js';

// Built aside and then moved, so that a failed build leaves no half of one.
const draft = `.cache/dist-${process.pid}`;
await bundle(['apps/cli/src/main.ts'], `${draft}/cli`);
copyAssets(draft);
rmSync('dist', { recursive: true, force: true });
renameSync(draft, 'dist');
