import { create } from '@bufbuild/protobuf';
import { readApproval } from '@hermes/policy';
import {
  CallState,
  Ending,
  PauseSchema,
  type Caller,
  type Pause,
  type SkillCall,
  type Turn,
} from '@hermes/proto';
import { checkArguments } from '@hermes/skill-format';
import { callsOf, say, type Events } from './active-turn.js';
import type { Parts } from './parts.js';
import { missingSlot, slotValue } from './rules.js';

export async function* pause(turn: Turn, question: string, reason: Pause['reason']): Events<Ending> {
  turn.pause = create(PauseSchema, { question, reason });
  yield say(turn, question);
  return Ending.PAUSED;
}

/** The question names the exact arguments, and the call is already bound to one version of the skill. */
export function askApproval(turn: Turn, { skill, argumentsJson }: SkillCall): Events<Ending> {
  const id = skill?.id ?? '';
  return pause(turn, `May I run ${id} with ${argumentsJson}? Answer yes or no.`, {
    case: 'approvalFor',
    value: id,
  });
}

/** Applies the user's message to a paused turn. False if it is no answer, but a new request. */
export function takeReply({ catalog, model }: Parts, turn: Turn, reply: string, caller: Caller): boolean {
  const call = callsOf(turn).find(({ state }) => state === CallState.PLANNED);
  const [skill] = catalog.usable([call?.skill?.id ?? ''], caller);
  const reason = turn.pause?.reason;
  const verdict = readApproval(reply);
  if (!call || !reason) return false;

  const value =
    skill && reason.case === 'missingParameter' ? slotValue(skill, reason.value, reply) : undefined;
  if (verdict === 'no' && typeof value !== 'boolean') {
    Object.assign(call, {
      state: CallState.FAILED,
      summary: 'The user declined it, so it was not run.',
      declined: true,
    });
  } else if (reason.case === 'approvalFor') {
    if (!verdict) return false;
    call.approved = true;
  } else {
    if (!skill || !reason.case || catalog.rules.match(reply, (id) => catalog.find(id, caller)?.skill))
      return false;
    // Any words at all fit free text, so before a side effect it is the model that judges them.
    if (model && !call.repeatable && value === reply.trim()) return false;
    const args = { ...(JSON.parse(call.argumentsJson) as object), [reason.value]: value };
    try {
      if (!missingSlot(skill, args)) checkArguments(skill, args);
      call.argumentsJson = JSON.stringify(args);
    } catch {
      // A model can make sense of it. Without one, the question is asked again.
      if (model) return false;
    }
  }
  turn.pause = undefined;
  turn.lastReply = reply;
  return true;
}
