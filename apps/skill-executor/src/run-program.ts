import { join } from 'node:path';
import { HermesError } from '@hermes/errors';
import { runCommand, type CommandResult, type Launch, type Scratch } from '@hermes/sandbox';
import type { LoadedSkill } from './loaded-skills.js';
import type { SkillRun } from './run-handler.js';

const SHOWN_CHARS = 2000;

/** Runs a `command` skill, or a shell command for an instruction skill, in a sandbox that ends with the call. */
export async function runProgram(loaded: LoadedSkill, run: SkillRun, scratch: Scratch): Promise<unknown> {
  const { skill } = loaded;
  const { runner, workspace, signal } = run;
  const skillFolder = await loaded.folder();
  const launch: Launch = {
    skillFolder,
    workFolder: await scratch.newFolder(),
    startIn: workspace ? 'work' : 'skill',
  };
  const inSkill = (path: string): string => join(runner.view(launch).skill, path);
  const finish = async (argv: string[], input?: string): Promise<CommandResult> => {
    const result = await runCommand(runner, argv, { launch, input, signal });
    await workspace?.collect(launch.workFolder);
    if (result.exitCode !== 0) throw failureOf(result);
    return result;
  };

  try {
    if (skill.run.case === 'command') {
      const argv = skill.run.value.argv.map((word) =>
        skill.files.includes(word.replace(/^\.\//, '')) ? inSkill(word) : word,
      );
      await workspace?.fill(launch.workFolder);
      return jsonOrText((await finish(argv, JSON.stringify(run.args))).stdout);
    }
    // Instructions say "run scripts/x.py" as if from the skill's folder. A link makes that true here too.
    const command = String(run.args.command).replaceAll('{baseDir}', '$SKILL_DIR');
    const words = new Set(command.split(/[\s"'`;|&<>()=]+/).map((word) => word.replace(/^\.\//, '')));
    const named = skill.files.filter((path) => words.has(path) && !workspace?.occupies(path));
    await workspace?.fill(
      launch.workFolder,
      named.map((path) => ({ path, linkTo: inSkill(path) })),
    );
    const { stdout, stderr } = await finish([runner.has('bash') ? 'bash' : 'sh', '-c', command]);
    return { exit_code: 0, stdout, ...(stderr && { stderr }) };
  } finally {
    await scratch.remove(launch.workFolder);
  }
}

export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function failureOf({ exitCode, stdout, stderr }: CommandResult): HermesError {
  const tail = (name: string, text: string): string =>
    text.trim() && `\n${name}: ${text.length > SHOWN_CHARS ? '…' : ''}${text.slice(-SHOWN_CHARS).trim()}`;
  return new HermesError(
    'skill_failed',
    `The command ended with exit code ${exitCode}.${tail('stdout', stdout)}${tail('stderr', stderr)}`,
  );
}
