import { randomUUID } from 'node:crypto';
import { create } from '@bufbuild/protobuf';
import { HermesError, toHermesError } from '@hermes/errors';
import { CallState, Ending, TurnSchema, UsageSchema, type RunTurnRequest, type Turn } from '@hermes/proto';
import { withDeadline, type Call } from '@hermes/rpc';
import type { OpenSession } from '@hermes/sessions';
import { callsOf, closeTurn, say, type ActiveTurn, type Events } from './active-turn.js';
import { attach, nextFingerprint, openConversation, retryFingerprint } from './conversation.js';
import { learnFromTurn } from './learn-from-turn.js';
import { runModelLoop } from './model-loop.js';
import type { Parts } from './parts.js';
import { takeReply } from './pause.js';
import { matchRule, runRule, suggestSkills } from './rule-turn.js';

/** Takes one message from the user, and goes on until the turn ends or must wait for the next. */
export async function* runTurn(parts: Parts, request: RunTurnRequest, call: Call): Events {
  if (request.text.trim() === '' && request.attachments.length === 0) {
    throw new HermesError('invalid_request', 'The message is empty.');
  }
  const seconds = parts.config.agent.turn_timeout_seconds;
  const session = await openConversation(parts, request, call);
  const { signal, release } = withDeadline(
    call.signal,
    seconds * 1000,
    () => new HermesError('timeout', 'The turn took too long.'),
  );
  try {
    const { state } = session;
    await attach(parts, state, call.caller, request.attachments);
    const { turn, notice } = await beginOrResume(parts, session, request, call);
    const active: ActiveTurn = {
      parts,
      caller: call.caller,
      signal,
      session,
      turn,
      history: await session.history(),
    };
    await session.save();
    yield { case: 'started', value: { sessionId: state.id, turnId: turn.id } };
    if (notice) yield say(turn, notice);

    const ending = yield* advanceOrStop(active, request);
    const exchange = { request: request.text, attachments: request.attachments, answer: turn.answer };
    state.fingerprint = nextFingerprint(state.fingerprint, exchange);
    const forForks = request.sessionId ? {} : { fingerprint: state.fingerprint, files: state.files };
    await session.save(ending === Ending.PAUSED ? [] : [{ ...closeTurn(state, turn), ...forForks }]);
    if (ending === Ending.ANSWERED) await learnFromTurn(active);
    const files = state.files.filter((file) => file.hash && turn.madePaths.includes(file.path));
    yield { case: 'finished', value: { ending, usage: turn.usage, files, skillIds: turn.skillIds } };
  } finally {
    release();
    await session.release();
  }
}

/**
 * A saved turn goes on if the message answers its question, or repeats its request after a crash or a
 * model failure: so a client's retry repeats no call. Any other message ends it and begins a new one.
 */
async function beginOrResume(
  parts: Parts,
  session: OpenSession,
  request: RunTurnRequest,
  { caller }: Call,
): Promise<{ turn: Turn; notice?: string }> {
  const { state } = session;
  const saved = state.turn;
  const notice = saved && unknownOutcomes(saved);
  const { text } = request;
  const repeated = text === saved?.request || (text !== '' && text === saved?.lastReply);
  if (saved && (saved.pause ? takeReply(parts, saved, text, caller) : repeated)) {
    saved.answer = '';
    return { turn: saved, notice };
  }
  if (saved) await session.save([closeTurn(state, saved)]);

  state.turn = create(TurnSchema, {
    id: randomUUID(),
    caller,
    startedAt: Date.now(),
    request: request.text,
    instructions: request.instructions,
    attachedPaths: state.newPaths.splice(0),
    // A turn that failed never handed over its files.
    madePaths: saved?.pause ? [] : saved?.madePaths,
    usage: create(UsageSchema),
    ruleCall: matchRule(parts, request.text, caller),
  });
  return { turn: state.turn, notice };
}

async function* advanceOrStop(active: ActiveTurn, request: RunTurnRequest): Events<Ending> {
  const { parts, turn, signal } = active;
  const stopped = (why: string): string =>
    [why, whatWasDone(turn), unknownOutcomes(turn), 'Ask me to go on, or ask for less at a time.']
      .filter(Boolean)
      .join(' ');
  try {
    const ruled =
      turn.ruleCall && turn.steps.length === 0 ? yield* runRule(active, turn.ruleCall) : undefined;
    const ending = ruled ?? (yield* parts.model ? runModelLoop(active, parts.model) : suggestSkills(active));
    if (ending === Ending.MAX_STEPS)
      yield say(turn, stopped(`I stopped unfinished after ${turn.steps.length} steps (agent.max_steps).`));
    return ending;
  } catch (error) {
    if (!signal.aborted) {
      await noteFailure(active, request, error);
      throw error;
    }
    const timedOut = toHermesError(signal.reason).code === 'timeout';
    yield say(turn, stopped(timedOut ? 'I ran out of time (agent.turn_timeout_seconds).' : 'Stopped.'));
    return timedOut ? Ending.TIMED_OUT : Ending.CANCELLED;
  }
}

/** A failed turn stays saved, to be resumed. */
async function noteFailure(
  { session, turn }: ActiveTurn,
  request: RunTurnRequest,
  error: unknown,
): Promise<void> {
  const { state } = session;
  if (toHermesError(error).code === 'too_large' && callsOf(turn).length === 0) {
    // But one that can never fit must not enter the history, where it would push out all the rest.
    Object.assign(state, { turn: undefined, newPaths: turn.attachedPaths });
  } else if (!request.sessionId) state.fingerprint ||= retryFingerprint(request);
  await session.save();
}

function whatWasDone(turn: Turn): string {
  const done = new Set(
    callsOf(turn)
      .filter(({ state }) => state === CallState.SUCCEEDED)
      .map(({ skill }) => skill?.id),
  );
  return done.size > 0 ? `Run so far: ${[...done].join(', ')}.` : '';
}

function unknownOutcomes(turn: Turn): string {
  return callsOf(turn)
    .filter(({ state, repeatable }) => state === CallState.STARTED && !repeatable)
    .map(({ skill }) => `A call to ${skill?.id} was interrupted, and whether it took effect is unknown.`)
    .join(' ');
}
