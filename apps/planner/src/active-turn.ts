import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { pastTurnTokens } from '@hermes/context';
import {
  PastTurnSchema,
  type Caller,
  type PastTurn,
  type RunTurnResponseSchema,
  type Session,
  type SkillCall,
  type Turn,
} from '@hermes/proto';
import type { OpenSession } from '@hermes/sessions';
import type { Parts } from './parts.js';

export type TurnEvent = NonNullable<MessageInitShape<typeof RunTurnResponseSchema>['event']>;
export type Events<Result = void> = AsyncGenerator<TurnEvent, Result>;

/** A turn while this process works on it. All that matters is in `session.state`, and `turn` is part of that. */
export interface ActiveTurn {
  parts: Parts;
  caller: Caller;
  signal: AbortSignal;
  session: OpenSession;
  turn: Turn;
  history: PastTurn[];
}

/** Adds a paragraph of the runtime's own to the answer. */
export function say(turn: Turn, text: string): TurnEvent {
  const value = turn.answer ? `\n\n${text}` : text;
  turn.answer += value;
  return { case: 'text', value };
}

export function callsOf({ ruleCall, steps }: Turn): SkillCall[] {
  const calls = [ruleCall, ...steps.flatMap((step) => step.toolCalls.map((call) => call.skillCall))];
  return calls.filter((call) => call !== undefined);
}

export function noteUse(turn: Turn, id: string): void {
  if (!turn.skillIds.includes(id)) turn.skillIds.push(id);
}

/** Takes the turn out of the session, and returns what is kept of it: no brief and no tool chatter. */
export function closeTurn(state: Session, turn: Turn): PastTurn {
  const { caller, startedAt, request, attachedPaths, answer, skillIds, usage } = turn;
  state.turn = undefined;
  return create(PastTurnSchema, {
    caller,
    startedAt,
    request,
    attachedPaths,
    answer,
    skillIds,
    usage,
    calls: callsOf(turn),
  });
}

/** Counted when first needed, so that a turn that a rule answers loads no tokenizer. */
export function tokensOf(past: PastTurn): number {
  return (past.tokens ||= pastTurnTokens(past));
}
