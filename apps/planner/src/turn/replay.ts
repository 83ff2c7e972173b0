// A client that never saw an answer sends its message again. Without a key that is a new wish, or a yes to the next question.
import { create } from '@bufbuild/protobuf';
import { AnsweredSchema, Ending, type Answered, type RunTurnRequest, type Session } from '@hermes/proto';
import { hashOf } from '@hermes/skill-format';
import type { ActiveTurn, TurnEvent } from './active-turn.js';
import { finishedEvent } from './turn-events.js';

function keyOf({ idempotencyKey, text, dryRun }: RunTurnRequest): string {
  return idempotencyKey && hashOf(JSON.stringify([idempotencyKey, text, dryRun]));
}

/** What to save with the end of a turn. One that its client gave up on has no answer to give again. */
export function answeredBy(
  active: ActiveTurn,
  request: RunTurnRequest,
  ending: Ending,
): Answered | undefined {
  const key = keyOf(request);
  if (!key || ending === Ending.CANCELLED) return undefined;
  const { value: finished } = finishedEvent(active, ending);
  return create(AnsweredSchema, { key, text: active.turn.answer, turnId: active.turn.id, finished });
}

/** The events of the session's last answer, if it was to this very message. */
export function replayOf({ id, answered }: Session, request: RunTurnRequest): TurnEvent[] | undefined {
  if (!answered?.finished || answered.key !== keyOf(request)) return undefined;
  return [
    { case: 'started', value: { sessionId: id, turnId: answered.turnId } },
    { case: 'text', value: answered.text },
    { case: 'finished', value: { ...answered.finished, usage: undefined } },
  ];
}
