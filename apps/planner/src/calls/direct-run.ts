import { randomUUID } from 'node:crypto';
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { refOf } from '@hermes/context';
import { HermesError, messageOf, type ErrorCode } from '@hermes/errors';
import { checkNesting } from '@hermes/policy';
import { SessionSchema, type RunSkillRequest, type RunSkillResponseSchema } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import { judge } from '../approvals/check.js';
import { checkSessionId } from '../turn/conversation.js';
import { checkCall } from './check-call.js';
import { execute } from './execute.js';
import type { Parts } from '../parts.js';
import { beginFor } from '../stats/observe.js';
import { runAgent } from '../turn/sub-agent.js';

type Response = MessageInitShape<typeof RunSkillResponseSchema>;

/**
 * One call, asked for by name. Unless a model asks, asking is the caller's approval, but for the skills that
 * always need a person's. `item` tells a batch's identical calls apart, so that each has an approval of its own.
 */
export function runSkill(parts: Parts, request: RunSkillRequest, call: Call, item = ''): Promise<Response> {
  return beginFor(parts, 'call', call.caller).run(() => run(parts, request, call, item));
}

async function run(parts: Parts, request: RunSkillRequest, call: Call, item: string): Promise<Response> {
  const { catalog, sessions, usage } = parts;
  const entry = await catalog.require(request.skillId, call.caller);
  const { skill } = entry;
  const ref = refOf(skill);
  const args = checkCall(parts, entry, parseArguments(request.argumentsJson));
  const { byModel, sessionId } = request;
  if (sessionId) checkSessionId(sessionId);
  if (request.dryRun) {
    const { ask } = await judge(parts, { skill, ref, direct: !byModel }, call);
    const plan = { dry_run: true, skill: skill.id, arguments: args, needs_approval: ask };
    return { skill: ref, resultJson: JSON.stringify(plan) };
  }

  // A session is saved only if the call leaves files in it.
  const session = skill.workspace
    ? await sessions.open(call.caller, sessionId || randomUUID(), call.signal)
    : undefined;
  try {
    const workspace = session?.state ?? create(SessionSchema);
    const alone = { scope: JSON.stringify([sessionId, item]), sessionId, byModel };
    const job = { skill, ref, argumentsJson: JSON.stringify(args), workspace };
    const perform = skill.run.case === 'agent' ? () => runAgent(parts, job, call) : undefined;
    const { outcome, changedFiles, removedPaths, notices } = await execute(
      parts,
      { ...job, alone, perform },
      call,
    );
    // The call is over, so nothing from here on may make it look as if it had not run.
    try {
      if (changedFiles.length + removedPaths.length > 0) await session?.save();
    } catch (error) {
      changedFiles.length = 0;
      notices.push(`Its changes to the workspace could not be kept: ${messageOf(error)}`);
    }
    if (outcome.case === 'failure')
      throw new HermesError(outcome.value.code as ErrorCode, outcome.value.message);
    usage.record(call.caller, { id: skill.id, after: undefined });
    const files = changedFiles.filter(({ hash }) => hash);
    return { skill: ref, resultJson: outcome.value, files, sessionId: workspace.id, notices };
  } finally {
    await session?.release();
  }
}

function parseArguments(json: string): unknown {
  checkNesting(json);
  try {
    return JSON.parse(json || '{}');
  } catch {
    throw new HermesError('invalid_arguments', 'The arguments are not valid JSON.');
  }
}
