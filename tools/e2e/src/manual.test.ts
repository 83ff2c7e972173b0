import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { createProgram } from '@hermes/cli';
import { expect, test } from 'vitest';

const ROOT = resolve(import.meta.dirname, '../../..');
const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`),
].filter((path) => path.endsWith('.md'));

const proseOf = (file) => readFileSync(file, 'utf8').replace(/```[^]*?```/g, '');
const anchorsOf = (file) =>
  [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link of the manual leads to a page, and to a heading of it', () => {
  const broken = PAGES.flatMap((page) =>
    [...proseOf(join(ROOT, page)).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const target = join(ROOT, path ? join(dirname(page), path) : page);
        return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor))
          ? []
          : [`${page}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
});

test('the help of every command has an example', () => {
  const all = (command) => [command, ...command.commands.flatMap(all)];
  const without = all(createProgram()).filter((command) => {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    // `start` is hidden, for npm alone.
    return command.name() !== 'start' && !/Example[^]*\bhsr\b/.test(help);
  });
  expect(without.map((command) => `${command.parent?.name()} ${command.name()}`)).toEqual([]);
});
