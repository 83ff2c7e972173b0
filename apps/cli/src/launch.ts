#!/usr/bin/env node
// The `hsr` executable. All else is in one bundle beside it, which it runs from V8's code cache.
import { join } from 'node:path';
import envPaths from 'env-paths';
import { requireCached } from './code-cache.js';
import { commandName } from './command-name.js';

// Each command runs other functions, so each has a cache of its own.
const args = process.argv.slice(2);
// So does one that only shows its help, or calls a gateway.
const light = process.env.HERMES_URL || args.some((word) => /^(-h|--help|--url)(=|$)/.test(word));
const name = `${commandName(args) ?? 'help'}${light ? '-light' : ''}`;
const folder = join(envPaths('hermes-skill-runtime', { suffix: '' }).cache, 'code');

const { exports, save } = requireCached(join(import.meta.dirname, 'hsr.js'), folder, name);
// A failure may have stopped short of most of the code.
process.once('exit', (code) => code === 0 && save());
void (exports as typeof import('./bundled.js')).loadMain();
