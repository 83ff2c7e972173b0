import { randomUUID } from 'node:crypto';
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { refOf } from '@hermes/context';
import { HermesError, type ErrorCode } from '@hermes/errors';
import { needsApproval } from '@hermes/policy';
import { SessionSchema, type RunSkillRequest, type RunSkillResponseSchema } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import { checkSessionId } from './conversation.js';
import { checkCall } from './check-call.js';
import { execute } from './execute.js';
import type { Parts } from './parts.js';

/** One call, asked for by name. Asking is the caller's approval, but for the skills that always need a person's. */
export async function runSkill(
  parts: Parts,
  request: RunSkillRequest,
  call: Call,
): Promise<MessageInitShape<typeof RunSkillResponseSchema>> {
  const { catalog, config, sessions, usage } = parts;
  const entry = await catalog.require(request.skillId, call.caller);
  const { skill } = entry;
  const ref = refOf(skill);
  const args = checkCall(parts, entry, parseArguments(request.argumentsJson));
  const gated = needsApproval(skill, config.security);
  if (request.dryRun) {
    return {
      skill: ref,
      resultJson: JSON.stringify({ dry_run: true, skill: skill.id, arguments: args, needs_approval: gated }),
    };
  }
  if (gated) {
    throw new HermesError(
      'approval_required',
      `${skill.id} runs only once a person has approved the call. Ask for it in a conversation.`,
    );
  }

  // A session is saved only if the call leaves files in it.
  const session = skill.workspace
    ? await sessions.open(call.caller, checkSessionId(request.sessionId || randomUUID()), call.signal)
    : undefined;
  try {
    const workspace = session?.state ?? create(SessionSchema);
    const { outcome, changedFiles, removedPaths, notices } = await execute(
      parts,
      { skill, ref, argumentsJson: JSON.stringify(args), workspace },
      call,
    );
    if (changedFiles.length + removedPaths.length > 0) await session?.save();
    if (outcome.case === 'failure')
      throw new HermesError(outcome.value.code as ErrorCode, outcome.value.message);
    await usage.record(call.caller, { id: skill.id, after: undefined });
    const files = changedFiles.filter(({ hash }) => hash);
    return { skill: ref, resultJson: outcome.value, files, sessionId: workspace.id, notices };
  } finally {
    await session?.release();
  }
}

function parseArguments(json: string): unknown {
  try {
    return JSON.parse(json || '{}');
  } catch {
    throw new HermesError('invalid_arguments', 'The arguments are not valid JSON.');
  }
}
