import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { Ending, type PlannerService, type TurnFinished } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import type { FastifyReply } from 'fastify';
import { callOf } from '../http/request.js';
import { linkFiles } from '../routes/files.js';
import { filesFooter, type turnRequestOf } from './messages.js';

interface Outcome {
  finishReason: 'stop' | 'length';
  usage: object;
  /** What OpenAI's format has no place for. */
  hermes: object;
}

/** Runs the turn, handing over its text as it comes. A caller that wants no stream collects it. */
export async function converse(
  { planner, config }: { planner: Client<typeof PlannerService>; config: Config },
  turn: ReturnType<typeof turnRequestOf>,
  reply: FastifyReply,
  onText: (text: string) => void,
): Promise<Outcome> {
  let sessionId = '';
  let finished: TurnFinished | undefined;
  // Read to its end: to leave at the last event would cancel the call, which costs both sides an error.
  for await (const { event } of planner.runTurn({ ...turn, answerOnly: true }, callOf(reply))) {
    if (event.case === 'text') onText(event.value);
    if (event.case === 'started') {
      sessionId = event.value.sessionId;
      reply.header('x-session-id', reply.request.headers['x-session-id'] || sessionId);
    }
    if (event.case === 'finished') finished = event.value;
  }
  if (!finished) throw new HermesError('unavailable', 'The turn ended with no outcome.');

  const { ending, usage, skillIds, approvalIds } = finished;
  const { promptTokens = 0, completionTokens = 0, cachedTokens = 0 } = usage ?? {};
  const files = linkFiles(reply.request, config, sessionId, finished.files);
  if (files.length > 0) onText(filesFooter(files));
  return {
    finishReason: ending === Ending.CUT_OFF ? 'length' : 'stop',
    usage: {
      prompt_tokens: promptTokens,
      completion_tokens: completionTokens,
      total_tokens: promptTokens + completionTokens,
      prompt_tokens_details: { cached_tokens: cachedTokens },
    },
    hermes: {
      session_id: sessionId,
      ending: Ending[ending].toLowerCase(),
      skills: skillIds,
      files,
      approval_ids: approvalIds,
    },
  };
}
