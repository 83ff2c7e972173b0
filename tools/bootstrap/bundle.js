// Builds dist/: the CLI with every app and lib in it, beside the files that they find by relative URL.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { bundle, bundleConsole, copyAssets } from './esbuild.js';

/** @type {typeof import('typescript')} An import would scan all its text for exports, which takes seconds. */
const ts = createRequire(import.meta.url)('typescript');
const EMBED = 'apps/cli/src/embed.ts';

// Built aside and then moved, so that a failed build leaves no half of one.
const draft = `.cache/dist-${process.pid}`;
await bundle(['apps/cli/src/main.ts', EMBED], `${draft}/cli`);
await bundleConsole(draft);
copyAssets(draft);
// It names no other module's type, so its declarations need no type check.
writeFileSync(`${draft}/cli/embed.d.ts`, ts.transpileDeclaration(readFileSync(EMBED, 'utf8'), {}).outputText);
rmSync('dist', { recursive: true, force: true });
renameSync(draft, 'dist');
