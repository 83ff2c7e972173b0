import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { HermesError } from '@hermes/errors';
import { Option, type Command } from 'commander';
import { notify, print } from '../output.js';

const manifest = (name: string, run: string): string => `name: ${JSON.stringify(name)}
description: Greet someone by name. Replace this with what the skill does, and when to use it.
keywords: [greet, hello]
examples: ['say hello to Ada']
triggers: ['greet (?<person>\\w+)'] # A request that matches whole needs no model.
parameters:
  type: object
  properties:
    person: { type: string, description: Who to greet }
  required: [person]
effect: read # read | idempotent | write | destructive
run: { ${run} }
`;

const TEMPLATES: Record<string, (name: string) => Record<string, string>> = {
  node: (name) => ({
    'skill.yaml': manifest(name, 'node: main.mjs'),
    'main.mjs':
      'export default async ({ person }, context) => {\n  return { summary: `Hello, ${person}!` };\n};\n',
  }),
  python: (name) => ({
    'skill.yaml': manifest(name, 'python: main.py'),
    'main.py': `def run(args, context):\n    return {"summary": f"Hello, {args['person']}!"}\n`,
  }),
  instructions: (name) => ({
    'SKILL.md': `---
name: ${JSON.stringify(name)}
description: Count the words in a text file. Replace this with what the skill does, and when to use it.
---

Run \`sh scripts/count.sh FILE\` on the user's file, and tell them the number that it prints.
`,
    'scripts/count.sh': '#!/bin/sh\nwc -w < "$1"\n',
  }),
};

export function addNewCommand(skills: Command): void {
  skills
    .command('new')
    .description('write a small working skill to start from')
    .argument('<path>', "the new folder; its last part is the skill's name")
    .addOption(
      new Option('--kind <kind>', 'a typed function, or instructions')
        .choices(Object.keys(TEMPLATES))
        .default('node'),
    )
    .addHelpText('after', '\nExample:\n  hsr skills new my-skills/greeter --kind python')
    .action((path: string, { kind }: { kind: string }, command: Command) => {
      const folder = resolve(path);
      const name = basename(folder);
      if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name) || name.length > 64) {
        command.error(
          "error: a skill's name is up to 64 lower-case letters and digits, joined by single hyphens",
        );
      }
      if (existsSync(folder)) throw new HermesError('conflict', `${folder} already exists.`);
      for (const [file, text] of Object.entries(TEMPLATES[kind]?.(name) ?? {})) {
        mkdirSync(dirname(join(folder, file)), { recursive: true });
        writeFileSync(join(folder, file), text);
      }
      print(folder);
      notify(
        `Try it: hsr ${kind === 'instructions' ? `skills show ${name}` : 'ask "greet Ada"'} --skills ${path}`,
      );
    });
}
