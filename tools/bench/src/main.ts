import { existsSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '@hermes/errors';
import type { Benchmark } from './benchmark.js';

const names = readdirSync(import.meta.dirname).filter((name) =>
  existsSync(`${import.meta.dirname}/${name}/run.ts`),
);
const [name = '', ...args] = process.argv.slice(2);
if (!names.includes(name)) {
  console.error(`Usage: npm run bench -- <${names.join('|')}> [--data DIR] [--json]`);
  process.exit(2);
}

function take(flag: string, words: number): string | undefined {
  return args.includes(flag) ? args.splice(args.indexOf(flag), words).at(-1) : undefined;
}
const json = take('--json', 1);
const folder = take('--data', 2);

function data(): string {
  if (!folder) throw new Error(`"${name}" needs --data DIR; docs/benchmarks.md says what goes in it.`);
  return resolve(process.env.INIT_CWD ?? '.', folder);
}

try {
  const { run } = (await import(`./${name}/run.js`)) as { run: Benchmark };
  const figures = await run({ data, args });
  console.log(
    json
      ? JSON.stringify(figures)
      : Object.entries(figures)
          .map((pair) => pair.join(': '))
          .join('\n'),
  );
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
