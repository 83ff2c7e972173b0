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
import type { Parts } from '../parts.js';

const MAX_ID_CHARS = 512;
const EXCHANGES_SEARCHED = 5;
/** The same first message, later than this after another, is a new wish and not a retry. */
export const RETRY_WINDOW_MS = 10 * 60_000;

/** A request with its files, and the answer to it. */
interface Exchange {
  request: string;
  attachments: Attachment[];
  answer: string;
}

export interface Conversation extends OpenSession {
  /** The message being answered, if the client keeps the history and so may send it again. */
  message?: {
    /** A hash of the caller, the history and the message. */
    key: string;
    /** Which answer of the conversation it comes after. */
    follows: 'nothing' | 'latest' | 'earlier';
  };
}

export function checkSessionId(id: string): string {
  if (id !== '' && id.length <= MAX_ID_CHARS) return id;
  throw new HermesError('invalid_request', `A session id has 1 to ${MAX_ID_CHARS} characters.`);
}

export function nextFingerprint(before: string, { request, attachments, answer }: Exchange): string {
  const files = attachments.map(({ path, content }) => [path, hashOf(content)]);
  return hashOf(JSON.stringify([before, request.trim(), files, answer.trim()]));
}

/** What a conversation goes by if its very first turn failed, as it then has no history to be known by. */
export function retryFingerprint({ text, attachments, instructions }: RunTurnRequest): string {
  return nextFingerprint(`failed ${instructions}`, { request: text, attachments, answer: '' });
}

function messageKey({ team, user }: Caller, history: string, { text, attachments }: RunTurnRequest): string {
  return hashOf(
    JSON.stringify([team, user, nextFingerprint(history, { request: text, attachments, answer: '' })]),
  );
}

/**
 * Opens the session that a request belongs to. A client that sends its whole history and no id is
 * recognised by that history, so that its files and a paused turn carry on. If the conversation has
 * moved on, as when an answer is regenerated, it forks with the files and loaded instructions that it had then.
 */
export async function openConversation(
  parts: Parts,
  request: RunTurnRequest,
  { caller, signal }: Call,
): Promise<Conversation> {
  const { sessions } = parts;
  const earlier = exchangesOf(request.history);
  const fingerprint = earlier.reduce(nextFingerprint, '');
  const key = request.sessionId ? '' : messageKey(caller, fingerprint, request);
  const wanted = request.sessionId ? undefined : fingerprint || retryFingerprint(request);
  const knownId = wanted && (await sessions.idWithFingerprint(caller, wanted));
  if (knownId) {
    const known = await sessions.open(caller, knownId, signal);
    const inTime = fingerprint || Date.now() - (known.state.turn?.startedAt ?? 0) < RETRY_WINDOW_MS;
    if (known.state.fingerprint === wanted && inTime) {
      known.state.fingerprint = fingerprint;
      return Object.assign(known, { message: { key, follows: fingerprint ? 'latest' : 'nothing' } } as const);
    }
    await known.release();
  }

  const session: Conversation = await sessions.open(
    caller,
    checkSessionId(request.sessionId || randomUUID()),
    signal,
  );
  if (!request.sessionId) session.message = { key, follows: fingerprint ? 'earlier' : 'nothing' };
  const { state } = session;
  if (earlier.length === 0 || state.turnCount > 0 || state.turn) return session;
  try {
    state.fingerprint = fingerprint;
    const { forkedFrom, since } = await lastKnownTurn(parts, caller, earlier);
    state.loaded = forkedFrom?.loaded ?? [];
    state.files = applyChanges(forkedFrom?.files ?? [], state.files);
    const attachments = since.flatMap((said) => said.attachments);
    await attach(parts, state, caller, attachments);
    await session.save(
      earlier.map((said): PastTurn =>
        create(PastTurnSchema, { caller, request: said.request, answer: said.answer }),
      ),
    );
    return session;
  } catch (error) {
    await session.release();
    throw error;
  }
}

/**
 * The latest turn of a history that is on record, and the exchanges after it. An answer that was stopped or
 * edited, or a question that was answered in another way, is not; and that must not cost the workspace.
 */
async function lastKnownTurn(
  { sessions }: Parts,
  caller: Caller,
  exchanges: Exchange[],
): Promise<{ forkedFrom?: PastTurn; since: Exchange[] }> {
  let before = '';
  const ends = exchanges.map((exchange, at) => {
    const stopped = nextFingerprint(before, { ...exchange, answer: '' });
    before = nextFingerprint(before, exchange);
    return { fingerprints: [before, stopped], next: at + 1 };
  });
  for (const { fingerprints, next } of ends.slice(-EXCHANGES_SEARCHED).reverse()) {
    for (const fingerprint of fingerprints) {
      const forkedFrom = await sessions.turnWithFingerprint(caller, fingerprint);
      if (forkedFrom) return { forkedFrom, since: exchanges.slice(next) };
    }
  }
  return { since: exchanges };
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

/** Several messages in a row from one side count as one. */
function exchangesOf(history: HistoryMessage[]): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const [i, { role, content, attachments }] of history.entries()) {
    const continues = role === 'assistant' || history[i - 1]?.role === 'user';
    const exchange = (continues ? exchanges.at(-1) : undefined) ?? {
      request: '',
      answer: '',
      attachments: [],
    };
    if (exchange !== exchanges.at(-1)) exchanges.push(exchange);
    const side = role === 'assistant' ? 'answer' : 'request';
    exchange[side] = [exchange[side], content].filter(Boolean).join('\n\n');
    exchange.attachments.push(...attachments);
  }
  return exchanges;
}
