import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const { paths } = (
  JSON.parse(readFileSync(new URL('tsconfig.base.json', import.meta.url), 'utf8')) as {
    compilerOptions: { paths: Record<string, [string]> };
  }
).compilerOptions;

export default defineConfig({
  resolve: {
    alias: Object.entries(paths).map(([name, [file]]) => ({
      find: new RegExp(`^${name}$`),
      replacement: fileURLToPath(new URL(file, import.meta.url)),
    })),
  },
  test: {
    include: ['{apps,libs,tools}/**/*.test.ts'],
    reporters: ['default', './tools/testing/src/left-out-reporter.ts'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
