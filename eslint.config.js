import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** Who may import whom, by the tag in each project.json. Apps meet only through proto messages. */
const boundaries = (forTests) => [
  'error',
  {
    allow: forTests ? ['@hermes/testing', '@hermes/services', '@hermes/scripted-model'] : [],
    // Heavy libraries load on first use in some files and at the top of others.
    checkDynamicDependenciesExceptions: ['@hermes/*'],
    depConstraints: [
      { sourceTag: 'proto', onlyDependOnLibsWithTags: [] },
      { sourceTag: 'lib', onlyDependOnLibsWithTags: ['lib', 'proto'] },
      { sourceTag: 'app', onlyDependOnLibsWithTags: ['lib', 'proto'] },
      { sourceTag: 'cli', onlyDependOnLibsWithTags: ['app', 'lib', 'proto'] },
      { sourceTag: 'tool', onlyDependOnLibsWithTags: ['tool', 'cli', 'app', 'lib', 'proto'] },
    ],
  },
];

export default defineConfig(
  { ignores: ['dist', 'proto/gen', '.nx', '.cache', 'coverage'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    plugins: { '@nx': nx },
    rules: { '@nx/enforce-module-boundaries': boundaries(false) },
  },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: ['**/*.test.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: './tsconfig.json' } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      // A port is async for its networked adapters, so its local ones have nothing to await.
      '@typescript-eslint/require-await': 'off',
    },
  },
  {
    files: ['apps/console/**/*.{ts,tsx}'],
    languageOptions: { globals: globals.browser, parserOptions: { project: './apps/console/tsconfig.json' } },
  },
  { files: ['**/*.test.ts'], rules: { '@nx/enforce-module-boundaries': boundaries(true) } },
);
