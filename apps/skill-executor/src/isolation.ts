import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import type { Skill } from '@hermes/proto';
import type { Machine } from '@hermes/sandbox';
import { STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import { isTrusted, isUnder } from './trust.js';

const HOW_TO_INSTALL =
  'install bubblewrap (Linux or WSL 2: "apt install bubblewrap" or "dnf install bubblewrap", with user namespaces allowed; ' +
  'on macOS, run hsr in a Linux virtual machine)';

/**
 * Decides whether a skill's code may run on this machine, and throws if not. `source` is the path of
 * a local skill's manifest. `confine` says that it runs with no sandbox and nobody vouched for it.
 */
export function isolationFor(
  { skill, source }: { skill: Skill; source: string | undefined },
  { machine, config, dataDir }: { machine: Machine; config: Config; dataDir: string },
): { confine: boolean } {
  if (machine.sandboxProblem === undefined) return { confine: false };
  if (source && isTrusted(dataDir, source)) return { confine: false };
  const starter = source !== undefined && isUnder(realpathSync(STARTER_SKILLS_FOLDER), source);
  if (starter && skill.run.case !== 'shell' && config.skills.default_runner === 'auto')
    return { confine: true };

  const path = source && (/[\\/]skill\.(md|ya?ml)$/i.test(source) ? dirname(source) : source);
  const trust = path
    ? `trust its code with "hsr skills trust ${/^[\w/.@-]+$/.test(path) ? path : `'${path}'`}", `
    : '';
  throw new HermesError(
    'not_runnable',
    `${skill.id} was not run, as there is no sandbox: ${machine.sandboxProblem}. ` +
      `To run it, ${trust}set "skills.sandbox: false" to run all skills unprotected, or ${HOW_TO_INSTALL}.`,
  );
}
