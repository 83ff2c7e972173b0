import { setTimeout } from 'node:timers/promises';
import { HermesError } from '@hermes/errors';
import { isRepeatable } from '@hermes/policy';
import type { ExecuteResponse, Session, Skill, SkillRef } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import { checkArguments } from '@hermes/skill-format';
import { applyChanges } from '@hermes/workspace';
import type { Entry } from './catalog.js';
import type { Parts } from './parts.js';

const FIRST_BACKOFF_MS = 100;

/** All that can be refused before anything runs. Returns the arguments with their defaults. */
export function checkCall(
  { index }: Parts,
  { skill, unavailable }: Entry,
  args: unknown,
): Record<string, unknown> {
  if (unavailable) throw new HermesError('not_runnable', `${skill.id} cannot be used here: ${unavailable}.`);
  try {
    const checked = checkArguments(skill, args);
    if (skill.run.case) return checked;
  } catch (error) {
    // A version whose schema turns its callers away is failing them, though none of its code ran.
    if (skill.team) index.callCounts.record(skill, false);
    throw error;
  }
  const cause = skill.runProblem?.message;
  throw new HermesError(
    'not_runnable',
    `${skill.id} can be read but not run: ${cause ?? 'its manifest has no "run"'}.`,
  );
}

/** Sends a checked call to an executor, retries it where that is safe, and applies its files to the workspace. */
export async function execute(
  { config, executor }: Parts,
  {
    skill,
    ref,
    argumentsJson,
    workspace,
  }: { skill: Skill; ref: SkillRef; argumentsJson: string; workspace: Session },
  call: Call,
): Promise<ExecuteResponse> {
  // Earlier results are lent only to a call that names them, or each call would copy them all.
  const handles = workspace.results.filter(({ path }) => argumentsJson.includes(path));
  const request = {
    skill: ref,
    argumentsJson,
    timeoutMs: skill.timeoutMs || config.agent.default_timeout_ms,
    files: skill.workspace ? applyChanges(workspace.files, handles) : [],
  };
  const retries = isRepeatable(skill) ? (skill.retries ?? config.agent.max_retries) : 0;
  // A skill that failed or timed out would most likely do so again, unless its author says otherwise.
  const transient =
    skill.retries === undefined ? ['unavailable'] : ['unavailable', 'timeout', 'skill_failed'];

  for (let attempt = 0; ; attempt++) {
    const response = await executor.execute(request, call);
    const { outcome, changedFiles, removedPaths } = response;
    if (outcome.case === 'failure' && transient.includes(outcome.value.code) && attempt < retries) {
      await setTimeout(FIRST_BACKOFF_MS * 2 ** attempt, undefined, { signal: call.signal });
      continue;
    }
    if (outcome.case === 'failure' && outcome.value.code === 'timeout' && !isRepeatable(skill)) {
      outcome.value.message += ' Whether it took effect is unknown.';
    }
    workspace.files = applyChanges(workspace.files, changedFiles, removedPaths);
    return response;
  }
}
