// A client that never saw an answer sends its message again. Without a key that is a new wish, or a yes to the next question.
import { create } from '@bufbuild/protobuf';
import {
  AnsweredSchema,
  Ending,
  type Answered,
  type RunTurnRequest,
  type Session,
  type Turn,
  type TurnFinished,
} from '@hermes/proto';
import { hashOf } from '@hermes/skill-format';
import type { TurnEvent } from './active-turn.js';

function keyOf({ idempotencyKey, text, dryRun }: RunTurnRequest): string {
  return idempotencyKey && hashOf(JSON.stringify([idempotencyKey, text, dryRun]));
}

/** What to save with the end of a turn. One that its client gave up on has no answer to give again. */
export function answeredBy(
  turn: Turn,
  request: RunTurnRequest,
  finished: TurnFinished,
): Answered | undefined {
  const key = keyOf(request);
  if (!key || finished.ending === Ending.CANCELLED) return undefined;
  return create(AnsweredSchema, { key, text: turn.answer, turnId: turn.id, finished });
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
