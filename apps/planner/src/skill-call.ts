import { shapeResult, summarise, withoutDisplay } from '@hermes/context';
import { toHermesError } from '@hermes/errors';
import { needsApproval } from '@hermes/policy';
import { CallState, Tier, type SkillCall, type SkillRef } from '@hermes/proto';
import { callsOf, noteUse, type ActiveTurn, type Events } from './active-turn.js';
import { execute } from './execute.js';
import type { Parts } from './parts.js';
import { prewarmAfter } from './prewarm.js';

const HANDLES_KEPT = 200;
/** The share of the prompt that one result may take. */
const RESULT_SHARE = 0.15;
const MAX_RESULT_TOKENS = 8000;

export function awaitsApproval({ parts, caller }: ActiveTurn, call: SkillCall): boolean {
  const [skill] = parts.catalog.usable([call.skill?.id ?? ''], caller);
  return (
    call.state === CallState.PLANNED &&
    !call.approved &&
    !!skill &&
    needsApproval(skill, parts.config.security)
  );
}

/** Takes a recorded call to its end, from whatever state it was saved in. Returns the result as JSON, or the error. */
export async function* performCall(active: ActiveTurn, call: SkillCall): Events<string> {
  const { parts, session, turn, caller, signal } = active;
  if (call.state === CallState.STARTED && !call.repeatable) {
    call.state = CallState.FAILED;
    call.summary =
      'The call was interrupted, and whether it took effect is unknown. Do not repeat it unasked.';
  }
  if (call.state === CallState.SUCCEEDED || call.state === CallState.FAILED) return call.summary;

  const ref = call.skill as SkillRef;
  signal.throwIfAborted();
  yield { case: 'callStarted', value: { skillId: ref.id, argumentsJson: call.argumentsJson } };
  call.state = CallState.STARTED;
  await session.save();

  const began = performance.now();
  const { outcome, tier, notices = [] } = await send(active, ref, call.argumentsJson);
  const failure = outcome.case === 'failure' ? outcome.value : undefined;
  const text = failure?.message ?? (outcome.value as string);
  const forModel = failure ? text : withoutDisplay(text);
  const { summary, whole } = summarise(forModel);
  Object.assign(call, { summary, state: failure ? CallState.FAILED : CallState.SUCCEEDED });
  if (!failure && !whole) call.handle = await keepResult(active, forModel);
  call.notices = notices;
  noteUse(turn, ref.id);
  await session.save();
  yield {
    case: 'callFinished',
    value: { skillId: ref.id, failure, tier, milliseconds: performance.now() - began },
  };

  if (!failure) {
    const before = [...(active.history.at(-1)?.calls ?? []), ...callsOf(turn)].findLast(
      (other) => other !== call && other.state === CallState.SUCCEEDED,
    );
    await parts.usage.record(caller, { id: ref.id, after: before?.skill?.id });
    if (!turn.ruleCall) await prewarmAfter(active, ref.id);
  }
  return text;
}

/** A finished call's outcome as the model is told it. */
export function replyFor({ model }: Parts, call: SkillCall, text: string): string {
  const limit = Math.min(MAX_RESULT_TOKENS, (model?.promptLimit ?? 0) * RESULT_SHARE);
  const outcome =
    call.state === CallState.SUCCEEDED
      ? shapeResult(withoutDisplay(text), call.handle, limit)
      : `Error: ${text}`;
  return [outcome, ...call.notices].join('\n');
}

type Sent = {
  outcome:
    | { case: 'failure'; value: { code: string; message: string } }
    | { case: 'resultJson' | undefined; value?: string };
  tier: Tier;
  notices?: string[];
};

async function send(active: ActiveTurn, ref: SkillRef, argumentsJson: string): Promise<Sent> {
  const { parts, session, turn, caller, signal } = active;
  try {
    // Asked again, as a paused turn may have outlived the caller's right to the skill.
    const { skill } = await parts.catalog.require(ref.id, caller);
    const response = await execute(parts, { skill, ref, argumentsJson, workspace: session.state }, active);
    turn.madePaths = [...new Set([...turn.madePaths, ...response.changedFiles.map((file) => file.path)])];
    return response;
  } catch (error) {
    signal.throwIfAborted();
    const { code, message } = toHermesError(error);
    return { outcome: { case: 'failure', value: { code, message } }, tier: Tier.UNSPECIFIED };
  }
}

/** Stores a whole result where the file skills can read it, and returns its path. */
async function keepResult(
  { parts, session: { state }, turn, caller }: ActiveTurn,
  json: string,
): Promise<string> {
  const path = `.results/${state.turnCount + 1}-${callsOf(turn).length}.json`;
  try {
    const file = await parts.files.put(
      caller.team,
      path,
      Buffer.from(JSON.stringify(JSON.parse(json), null, 1)),
    );
    state.results = [...state.results.slice(1 - HANDLES_KEPT), file];
    return path;
  } catch (err) {
    // The call has succeeded, and must not look failed because the store is away.
    parts.logger.warn({ err }, 'A long result could not be stored');
    return '';
  }
}
