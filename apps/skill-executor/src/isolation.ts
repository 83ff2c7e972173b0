import { basename, dirname } from 'node:path';
import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { shellWord } from '@hermes/grants';
import type { Caller } from '@hermes/proto';
import type { Machine } from '@hermes/sandbox';
import { isManifestName } from '@hermes/skill-format';
import type { LoadedSkill } from './loaded-skills.js';
import { isTrusted } from './trust.js';

const HOW_TO_INSTALL =
  'install bubblewrap (Linux or WSL 2: "apt install bubblewrap" or "dnf install bubblewrap", with user namespaces allowed; ' +
  'on macOS, run hsr in a Linux virtual machine, or set skills.container.image to use Docker or Podman)';

/** Throws if the executor is one team's, and the caller is of another. */
export function checkTeam({ skills }: Config, { team }: Pick<Caller, 'team'>): void {
  if (skills.dedicated_team !== undefined && team !== skills.dedicated_team)
    throw new HermesError(
      'forbidden',
      `This executor does not serve the team "${team}" (skills.dedicated_team).`,
    );
}

/** Why published skills cannot run here, if so. */
export function isolationProblem({ sandboxProblem }: Machine, { skills }: Config): string | undefined {
  return sandboxProblem && !skills.dedicated_team ? `There is no sandbox: ${sandboxProblem}.` : undefined;
}

/**
 * Decides whether a skill's code may run on this machine, and throws if not. `source` is the path of
 * a local skill's manifest. `confine` says that it runs with no sandbox and nobody vouched for it.
 */
export function isolationFor(
  { skill, starter }: LoadedSkill,
  source: string | undefined,
  { machine, config, dataDir }: { machine: Machine; config: Config; dataDir: string },
): { confine: boolean } {
  if (machine.sandboxProblem === undefined) return { confine: false };
  const { dedicated_team: team, default_runner: runner } = config.skills;
  // The pod is the sandbox. It holds its team's credentials, so no other team's code may run in it.
  if (team && (skill.team === team || !skill.team)) return { confine: false };
  if (source && isTrusted(dataDir, source)) return { confine: false };
  if (starter && skill.run.case !== 'shell' && runner === 'auto') return { confine: true };

  const path = source && (isManifestName(basename(source)) ? dirname(source) : source);
  const trust = path ? `trust its code with "hsr skills trust ${shellWord(path)}", ` : '';
  throw new HermesError(
    'not_runnable',
    `${skill.id} was not run, as there is no sandbox: ${machine.sandboxProblem}. ` +
      `To run it, ${trust}set "skills.sandbox: false" to run all skills unprotected, or ${HOW_TO_INSTALL}.`,
  );
}
