import { create } from '@bufbuild/protobuf';
import { oneSentence, refOf } from '@hermes/context';
import { messageOf } from '@hermes/errors';
import { isRepeatable } from '@hermes/policy';
import { CallState, Ending, SkillCallSchema, type Caller, type Skill, type SkillCall } from '@hermes/proto';
import { checkArguments, schemaProblem } from '@hermes/skill-format';
import { say, type ActiveTurn, type Events } from './active-turn.js';
import type { Parts } from './parts.js';
import { askApproval, pause } from './pause.js';
import { routeTurn } from './prepare-context.js';
import { missingSlot } from './rules.js';
import { awaitsApproval, performCall } from './skill-call.js';

const SUGGESTED = 3;

/** The call that a trigger makes of the request, if one matches. */
export function matchRule({ catalog }: Parts, request: string, caller: Caller): SkillCall | undefined {
  const match = catalog.rules.match(request, (id) => {
    const skill = catalog.find(id, caller)?.skill;
    // One team must not be able to capture another's requests by sharing a skill.
    return skill && (!skill.team || skill.team === caller.team) ? skill : undefined;
  });
  if (!match) return undefined;
  const { skill, args } = match;
  return create(SkillCallSchema, {
    skill: refOf(skill),
    argumentsJson: JSON.stringify(args),
    state: CallState.PLANNED,
    repeatable: isRepeatable(skill),
  });
}

/** Answers by rule. Returns nothing if the rule failed and the model should try instead. */
export async function* runRule(active: ActiveTurn, call: SkillCall): Events<Ending | undefined> {
  const { parts, turn, caller } = active;
  const [skill] = parts.catalog.usable([call.skill?.id ?? ''], caller);
  if (skill && call.state === CallState.PLANNED && !call.approved) {
    // A broken schema has no slots to ask for, and fails the call just below.
    const missing = schemaProblem(skill.parametersJson || '{}')
      ? undefined
      : missingSlot(skill, JSON.parse(call.argumentsJson) as Record<string, unknown>);
    const wayOut = call.repeatable ? '' : ' Say "cancel" to stop.';
    if (missing)
      return yield* pause(turn, missing.question + wayOut, { case: 'missingParameter', value: missing.name });
    fillDefaults(call, skill);
  }
  if (awaitsApproval(active, call)) return yield* askApproval(turn, call);

  const result = yield* performCall(active, call);
  if (call.state === CallState.SUCCEEDED || call.declined) {
    yield say(turn, call.declined ? 'All right, I did not run it.' : inWords(result));
    return Ending.ANSWERED;
  }
  if (parts.model) return undefined;
  yield say(turn, `${call.skill?.id} failed: ${result}`);
  return Ending.RULE_FAILED;
}

function fillDefaults(call: SkillCall, skill: Skill): void {
  try {
    call.argumentsJson = JSON.stringify(checkArguments(skill, JSON.parse(call.argumentsJson)));
  } catch (error) {
    Object.assign(call, { state: CallState.FAILED, summary: messageOf(error) });
  }
}

/** With no model to word it, a result speaks for itself: as its `_display` or `summary`, if it has one. */
function inWords(resultJson: string): string {
  try {
    const result = JSON.parse(resultJson) as { _display?: unknown; summary?: unknown } | string | null;
    if (typeof result === 'string') return result;
    const words = result?._display ?? result?.summary;
    return typeof words === 'string' ? words : JSON.stringify(result, null, 2);
  } catch {
    return resultJson; // Only its summary was left, after a crash.
  }
}

/** What can honestly be said of a request that needs a model, when there is none. */
export async function* suggestSkills(active: ActiveTurn): Events<Ending> {
  const { parts, turn, caller } = active;
  const { ranked } = await routeTurn(active, SUGGESTED);
  const skills = parts.catalog.usable(
    ranked.map(({ id }) => id),
    caller,
  );
  const lines = skills.map(({ id, description }) => `- ${id}: ${oneSentence(description)}`);
  const found =
    lines.length > 0 ? ['These skills match it best:', ...lines].join('\n') : 'No skill matches it.';
  yield say(turn, `This request needs a model, and none is attached. ${found}\n${parts.advice}`);
  return Ending.NEEDS_MODEL;
}
