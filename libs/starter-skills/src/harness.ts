import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { HostProcess, probeMachine, Scratch } from '@hermes/sandbox';
import { checkArguments, parseSkill, readSkillFolder } from '@hermes/skill-format';
import { STARTER_SKILLS_FOLDER } from './index.js';

// For this project's tests. They run with no sandbox, where only a skill's own checks and Node's
// permission model hold it back.
const scratch = new Scratch();
const { runner } = await probeMachine(scratch, 'none');

export const hasPython = runner.has('python3');

export const skills = readdirSync(STARTER_SKILLS_FOLDER).map((name) =>
  parseSkill(readSkillFolder(join(STARTER_SKILLS_FOLDER, name)).pkg),
);

/** Calls a starter skill as the runtime does: arguments checked, and the handler in a process of its own. */
export async function call(name: string, args: unknown, workspace?: string): Promise<unknown> {
  const skill = skills.find(({ id }) => id === name);
  if (skill?.run.case !== 'node' && skill?.run.case !== 'python') throw new Error(`${name} has no handler.`);
  const checked = checkArguments(skill, args);
  const signal = AbortSignal.timeout(30_000);
  const workFolder = workspace ?? (await scratch.newFolder());
  const host = await HostProcess.start(
    runner,
    { language: skill.run.case, file: skill.run.value },
    {
      launch: { skillFolder: join(STARTER_SKILLS_FOLDER, name), workFolder, startIn: 'work', confine: true },
      signal,
    },
  );
  try {
    return await host.request({ op: 'call', arguments: checked, context: { workspace: workFolder } }, signal);
  } finally {
    await host.stop();
  }
}

export function cleanUp(): void {
  scratch.close();
}
