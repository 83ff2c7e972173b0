import { existsSync } from 'node:fs';
import { HermesError } from '@hermes/errors';
import type { Skill } from '@hermes/proto';
import type { Access } from './access.js';
import type { Setup } from './enclosure.js';
import { isolationFor } from './isolation.js';
import type { LoadedSkill } from './loaded-skills.js';
import type { Parts } from './parts.js';

export type SetupParts = Pick<Parts, 'platform' | 'local' | 'probing' | 'limits' | 'network' | 'installer'>;

/** The starter skill that takes any command, as against an instruction skill that brings its own. */
export function isShellSkill({ team, name, run }: Skill): boolean {
  return !team && name === 'shell' && run.case === 'shell';
}

/** Gets all that a skill's sandbox is made of, installing its packages if need be. Throws if it may not run here. */
export async function setupFor(parts: SetupParts, loaded: LoadedSkill, access: Access): Promise<Setup> {
  const { platform, local, limits, network, installer } = parts;
  const { config, dataDir } = platform;
  const { skill, ref } = loaded;
  const machine = await parts.probing;
  const { runner } = machine;
  const { confine } = isolationFor(loaded, ref.team ? undefined : local.sourceOf(ref.hash), {
    machine,
    config,
    dataDir,
  });
  if (skill.run.case === 'python' && !runner.has('python3'))
    throw new HermesError('not_runnable', `${skill.id} needs Python 3.9 or later, which was not found.`);

  const { hosts, packages, secrets } = access;
  // Instructions seldom declare their hosts, so the proxy is there to name those that they try.
  const networked = hosts.length > 0 || (skill.run.case === 'shell' && !isShellSkill(skill));
  return {
    runner,
    confine,
    limits,
    skillFolder: await loaded.folder(),
    packagesFolder:
      packages &&
      (await loaded.folderFor(JSON.stringify(packages), () => installer.folderWith(packages, runner))),
    startIn: skill.workspace ? 'work' : 'skill',
    env: secrets,
    reach: networked ? { hosts, network } : undefined,
    folders: isShellSkill(skill) ? config.skills.allowed_folders.filter((folder) => existsSync(folder)) : [],
  };
}
