import type { ListedSkill } from '@hermes/proto';
import { skillAsJson } from '@hermes/skill-format';
import type { Command } from 'commander';
import { connect, type Connection } from '../connect.js';
import { counted, notify, print, printJson, printTable } from '../output.js';
import { addCheckCommand } from './skills-check.js';
import { addGrantCommands } from './skills-grant.js';
import { addNewCommand } from './skills-new.js';
import { addTrustCommand } from './skills-trust.js';

const PAGE = 2000;

export function addSkillsCommand(program: Command): Command {
  const skills = program
    .command('skills')
    .description('list, check, write and share skills')
    .addHelpText('after', '\nExample:\n  hsr skills list --skills ./my-skills');
  skills
    .command('list')
    .description('list every skill that you may use')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr skills list --skills ./my-skills')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const all = await connect(command, listAll);
      if (json) return printJson(all.map(skillAsJson));
      printTable(
        all.map(({ skill, unavailable }) => [
          skill?.id ?? '',
          (unavailable && `(not offered: ${unavailable}) `) + skill?.description,
        ]),
      );
      const warned = all.filter(({ skill }) => skill?.warnings.length).length;
      notify(
        `${counted(all.length, 'skill')}${warned > 0 ? `, ${warned} with warnings; "hsr skills check" shows them` : ''}.`,
      );
    });

  skills
    .command('show')
    .description("show a skill's manifest, warnings and instructions")
    .argument('<id>')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr skills show current-time')
    .action(async (id: string, { json }: { json?: boolean }, command: Command) => {
      const found = await connect(command, ({ catalog, call }) => catalog.getSkill({ id }, call));
      const { examples = [], triggers = [], files = [], body = '' } = found.skill ?? {};
      const { hosts = [], secrets = [], packages } = found.skill ?? {};
      const needs = { hosts, secrets, pip: packages?.pip ?? [], npm: packages?.npm ?? [] };
      const fields = { ...skillAsJson(found), examples, triggers, ...needs, files };
      if (json) return printJson({ ...fields, body });
      for (const [name, value] of Object.entries(fields)) {
        if (Array.isArray(value))
          for (const [i, item] of value.entries()) print(`${(i ? '' : name).padEnd(13)}${item}`);
        else if (value !== null)
          print(`${name.padEnd(13)}${typeof value === 'string' ? value : JSON.stringify(value)}`);
      }
      if (body) print(`\n${body}`);
    });

  addCheckCommand(skills);
  addNewCommand(skills);
  addGrantCommands(skills);
  addTrustCommand(skills);
  return skills;
}

async function listAll({ catalog, call }: Connection): Promise<ListedSkill[]> {
  const all: ListedSkill[] = [];
  for (;;) {
    const { skills, hasMore } = await catalog.listSkills({ limit: PAGE, after: all.at(-1)?.skill?.id }, call);
    all.push(...skills);
    if (!hasMore) return all;
  }
}
