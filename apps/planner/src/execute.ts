import { setTimeout } from 'node:timers/promises';
import { isRepeatable } from '@hermes/policy';
import type { ExecuteResponse, Session, Skill, SkillRef } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import { applyChanges } from '@hermes/workspace';
import type { Parts } from './parts.js';

const FIRST_BACKOFF_MS = 100;

/** Sends a checked call to an executor, retries it where that is safe, and applies its files to the workspace. */
export async function execute(
  { config, executor, index }: Parts,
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
    // An outage says nothing of the version.
    const outage = outcome.case === 'failure' && outcome.value.code === 'unavailable';
    if (ref.team && !outage) index.callCounts.record(ref, outcome.case === 'resultJson');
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
