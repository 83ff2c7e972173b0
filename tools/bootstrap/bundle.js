// Builds dist/: the CLI with every app and lib in it, beside the files that they find by relative URL.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { bundleConsole, bundleForNode, copyAssets } from './esbuild.js';
import { writeNotices } from './notices.js';

/** @type {typeof import('typescript')} An import would scan all its text for exports, which takes seconds. */
const ts = createRequire(import.meta.url)('typescript');
const EMBED = 'apps/cli/src/embed.ts';

// Built aside and then moved, so that a failed build leaves no half of one.
const draft = `.cache/dist-${process.pid}`;
// One CommonJS script with no `import()` is what V8's code cache can hold. Modules in it still start on first use.
const bundles = await Promise.all([
  bundleForNode({
    entryPoints: ['apps/cli/src/bundled.ts'],
    outfile: `${draft}/cli/hsr.js`,
    format: 'cjs',
    supported: { 'dynamic-import': false, 'template-literal': false },
    banner: { js: '"use strict";const __url=require("node:url").pathToFileURL(__filename).href;' },
    define: { 'import.meta.url': '__url' },
    logOverride: { 'empty-import-meta': 'error' },
  }),
  bundleForNode({
    entryPoints: ['apps/cli/src/launch.ts'],
    outfile: `${draft}/cli/main.js`,
    format: 'cjs',
    define: { 'import.meta.dirname': '__dirname' },
  }),
  bundleConsole(draft),
]);
// ASCII is read at twice the speed. With no template literals left, other characters are only in patterns and comments.
const escape = (/** @type {string} */ char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
const script = `${draft}/cli/hsr.js`;
writeFileSync(script, readFileSync(script, 'utf8').replace(/[\x80-\uffff]/g, escape));
writeNotices(draft, bundles);
copyAssets(draft);
writeFileSync(`${draft}/cli/package.json`, '{ "type": "commonjs" }\n');
writeFileSync(`${draft}/cli/embed.js`, "exports.startHermes = require('./hsr.js').startHermes;\n");
// It names no other module's type, so its declarations need no type check.
writeFileSync(`${draft}/cli/embed.d.ts`, ts.transpileDeclaration(readFileSync(EMBED, 'utf8'), {}).outputText);
rmSync('dist', { recursive: true, force: true });
renameSync(draft, 'dist');
