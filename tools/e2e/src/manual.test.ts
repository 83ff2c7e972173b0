import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { createProgram } from '@hermes/cli';
import { configSchema, loadConfig } from '@hermes/config';
import { scratchFolder } from '@hermes/testing';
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

const inPages = (pattern) =>
  PAGES.flatMap((page) =>
    [...readFileSync(join(ROOT, page), 'utf8').matchAll(pattern)].map(([, text]) => text),
  );

test('every example of a configuration is valid', () => {
  const sections = Object.keys(configSchema.shape).join('|');
  const examples = inPages(new RegExp(`\`\`\`yaml\\n((?:${sections}):[^]*?)\`\`\``, 'g'));
  expect(examples.length).toBeGreaterThan(0);
  for (const example of examples) {
    const dataDir = scratchFolder({ 'c.yaml': example });
    expect(() => loadConfig({ file: join(dataDir, 'c.yaml'), dataDir, env: {} }), example).not.toThrow();
  }
});

test('every flag that the manual gives to a command is one that it takes', () => {
  const program = createProgram();
  const uses = inPages(/(?:^|[`$] ?)hsr ([^`\n#|>&]+)/gm).map((line) => line.split(' '));
  const wrong = uses.filter((words) => {
    const command = words.reduce((at, word) => at.commands.find((c) => c.name() === word) ?? at, program);
    const known = ['--help', ...[...program.options, ...command.options].flatMap((o) => [o.long, o.short])];
    return (words.join(' ').match(/(?<=^|[ [])--[a-z-]+/g) ?? []).some((flag) => !known.includes(flag));
  });
  expect(uses.length).toBeGreaterThan(0);
  expect(wrong.map((words) => words.join(' '))).toEqual([]);
});
