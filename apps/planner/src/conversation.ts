import { randomUUID } from 'node:crypto';
import { create } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import {
  PastTurnSchema,
  type Attachment,
  type Caller,
  type HistoryMessage,
  type PastTurn,
  type RunTurnRequest,
  type Session,
} from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import type { OpenSession } from '@hermes/sessions';
import { hashOf } from '@hermes/skill-format';
import { applyChanges, workspacePath } from '@hermes/workspace';
import type { Parts } from './parts.js';

const MAX_ID_CHARS = 512;

export function checkSessionId(id: string): string {
  if (id !== '' && id.length <= MAX_ID_CHARS) return id;
  throw new HermesError('invalid_request', `A session id has 1 to ${MAX_ID_CHARS} characters.`);
}

export function nextFingerprint(
  before: string,
  { request, answer }: { request: string; answer: string },
): string {
  return hashOf(JSON.stringify([before, request.trim(), answer.trim()]));
}

/**
 * Opens the session that a request belongs to. A client that sends its whole history and no id is
 * recognised by that history, so that its files and a paused turn carry on; an edited one starts anew.
 */
export async function openConversation(
  parts: Parts,
  request: RunTurnRequest,
  { caller, signal }: Call,
): Promise<OpenSession> {
  const { sessions } = parts;
  const earlier = turnsOf(request.history, caller);
  const fingerprint = earlier.reduce(nextFingerprint, '');
  const knownId =
    !request.sessionId && fingerprint ? await sessions.idWithFingerprint(caller, fingerprint) : undefined;
  if (knownId) {
    const known = await sessions.open(caller, knownId, signal);
    if (known.state.fingerprint === fingerprint) return known;
    await known.release();
  }

  const session = await sessions.open(caller, checkSessionId(request.sessionId || randomUUID()), signal);
  if (earlier.length === 0 || session.state.turnCount > 0 || session.state.turn) return session;
  try {
    session.state.fingerprint = fingerprint;
    await attach(parts, session.state, caller, request.earlierAttachments);
    await session.save(earlier);
    return session;
  } catch (error) {
    await session.release();
    throw error;
  }
}

/** Puts the user's files in the workspace. The next turn tells the model of them. */
export async function attach(
  { files }: Parts,
  state: Session,
  { team }: Caller,
  attachments: Pick<Attachment, 'path' | 'content'>[],
): Promise<void> {
  const added = await Promise.all(
    attachments.map(({ path, content }) => files.put(team, workspacePath(path), content)),
  );
  state.files = applyChanges(state.files, added);
  state.newPaths = [...new Set([...state.newPaths, ...added.map((file) => file.path)])];
}

/** Folds messages into turns. Several in a row from one side count as one. */
function turnsOf(history: HistoryMessage[], caller: Caller): PastTurn[] {
  const turns: PastTurn[] = [];
  for (const [i, { role, content, skills }] of history.entries()) {
    const continues = role === 'assistant' || history[i - 1]?.role === 'user';
    const turn = (continues ? turns.at(-1) : undefined) ?? create(PastTurnSchema, { caller });
    if (turn !== turns.at(-1)) turns.push(turn);
    const side = role === 'assistant' ? 'answer' : 'request';
    turn[side] = [turn[side], content].filter(Boolean).join('\n\n');
    turn.skillIds.push(...skills);
  }
  return turns;
}
