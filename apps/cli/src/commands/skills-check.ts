import { LocalSkills, type LocalChange } from '@hermes/local-skills';
import type { Warning } from '@hermes/proto';
import { checkAgentSkillsFormat, formatWarning, schemaProblem, warning } from '@hermes/skill-format';
import { STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import type { Command } from 'commander';
import { counted, notify, print, printJson } from '../output.js';
import { settingsOf } from '../settings.js';

type Finding = Warning & { level: 'error' | 'warning' };

export function addCheckCommand(skills: Command): void {
  skills
    .command('check')
    .description('report what is wrong with skills; fails if one cannot be loaded or run')
    .argument('[paths...]', 'folders or catalog files (default: the skills in use)')
    .option('--strict', 'also enforce the Agent Skills format, and fail on any warning')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr skills check ./my-skills --strict')
    .action(
      (given: string[], { strict = false, json }: { strict?: boolean; json?: boolean }, command: Command) => {
        const { config, skills: inUse } = settingsOf(command);
        const usual = inUse.length > 0 ? inUse : [STARTER_SKILLS_FOLDER];
        const paths =
          given.length > 0 ? given : [...usual, ...(config.skills.root_dir ? [config.skills.root_dir] : [])];
        const { count, findings } = check(paths, strict);
        const errors = findings.filter(({ level }) => level === 'error').length;
        if (json)
          printJson(findings.map(({ level, file, line, message }) => ({ level, file, line, message })));
        else
          for (const found of findings)
            print(formatWarning({ ...found, message: `${found.level}: ${found.message}` }));
        notify(
          `${counted(count, 'skill')} loaded: ${counted(errors, 'error')}, ${counted(findings.length - errors, 'warning')}.`,
        );
        if (errors > 0) process.exitCode = 1;
      },
    );
}

function check(paths: string[], strict: boolean): { count: number; findings: Finding[] } {
  const local = new LocalSkills({ paths, watch: false });
  let loaded: LocalChange = { put: [], removed: [], problems: [] };
  local.start((change) => (loaded = change));

  const findings: Finding[] = loaded.problems.map((problem) => ({ ...problem, level: 'error' }));
  for (const { warnings, parametersJson, source, hash, id, runProblem } of loaded.put) {
    for (const found of warnings) {
      findings.push({
        ...found,
        level: strict || found.message === runProblem?.message ? 'error' : 'warning',
      });
    }
    const problem = parametersJson && schemaProblem(parametersJson);
    if (problem)
      findings.push({ ...warning(source, local.lineOf(hash), `${id}: ${problem}`), level: 'error' });
    for (const broken of strict ? checkAgentSkillsFormat(local.getPackage(hash)) : []) {
      findings.push({ ...broken, file: source, level: 'error' });
    }
  }
  return {
    count: loaded.put.length,
    findings: findings.sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line),
  };
}
