import { randomUUID } from 'node:crypto';
import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { Ending, PlannerService } from '@hermes/proto';
import { createClient, type Client } from '@hermes/rpc';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { CHAT_DOC, MODEL_DOC, MODELS_DOC } from './docs.js';
import { bringsTools, proxyChat, refuseResponsesApi } from './proxy.js';
import { chatBody, filesFooter, turnRequestOf } from './messages.js';
import { streamEvents } from './event-stream.js';
import { linkFiles } from '../routes/files.js';
import { callOf, checked, headerText } from '../http/request.js';

interface ChatOptions {
  config: Config;
  planner: Client<typeof PlannerService>;
}

interface Outcome {
  finishReason: 'stop' | 'length';
  usage: object;
  /** What OpenAI's format has no place for. */
  hermes: object;
}

const now = (): number => Math.floor(Date.now() / 1000);

export function addChatRoutes(app: FastifyInstance, platform: Platform): void {
  const options = { config: platform.config, planner: createClient(PlannerService, platform.peers) };
  const agent = {
    id: options.config.agent.name,
    object: 'model',
    created: now(),
    owned_by: 'hermes-skill-runtime',
  };
  refuseResponsesApi(app);
  app.get('/v1/models', MODELS_DOC, async () => ({ object: 'list', data: [agent] }));
  app.get<{ Params: { id: string } }>('/v1/models/:id', MODEL_DOC, async ({ params }) => {
    if (params.id !== agent.id) throw new HermesError('not_found', `The only model here is "${agent.id}".`);
    return agent;
  });

  app.post('/v1/chat/completions', CHAT_DOC, async (request, reply) => {
    if (bringsTools(request.body)) return proxyChat(platform, request.body, reply);
    const body = checked(chatBody, request.body);
    const turn = {
      ...turnRequestOf(body.messages, headerText(request.headers, 'x-session-id')),
      dryRun: body.dry_run ?? false,
      idempotencyKey: String(request.headers['idempotency-key'] ?? ''),
    };
    const head = { id: `chatcmpl-${randomUUID()}`, created: now(), model: body.model ?? agent.id };
    if (!body.stream) {
      let content = '';
      const { finishReason, ...rest } = await converse(options, turn, reply, (text) => (content += text));
      const choice = {
        index: 0,
        message: { role: 'assistant', content, refusal: null },
        logprobs: null,
        finish_reason: finishReason,
      };
      return { ...head, object: 'chat.completion', choices: [choice], ...rest };
    }

    await streamEvents(reply, async (send) => {
      const chunk = (fields: object): void =>
        send(JSON.stringify({ ...head, object: 'chat.completion.chunk', ...fields }));
      let opening: object = { role: 'assistant' };
      const { finishReason, usage, hermes } = await converse(options, turn, reply, (content) => {
        chunk({ choices: [{ index: 0, delta: { ...opening, content }, finish_reason: null }] });
        opening = {};
      });
      chunk({ choices: [{ index: 0, delta: opening, finish_reason: finishReason }], hermes });
      if (body.stream_options?.include_usage) chunk({ choices: [], usage });
    });
  });
}

/** Runs the turn, handing over its text as it comes. A caller that wants no stream collects it. */
async function converse(
  { config, planner }: ChatOptions,
  turn: ReturnType<typeof turnRequestOf>,
  reply: FastifyReply,
  onText: (text: string) => void,
): Promise<Outcome> {
  let sessionId = '';
  for await (const { event } of planner.runTurn(turn, callOf(reply))) {
    if (event.case === 'text') onText(event.value);
    if (event.case === 'started') {
      sessionId = event.value.sessionId;
      reply.header('x-session-id', reply.request.headers['x-session-id'] || sessionId);
    }
    if (event.case !== 'finished') continue;

    const { ending, usage, skillIds, approvalIds } = event.value;
    const { promptTokens = 0, completionTokens = 0, cachedTokens = 0 } = usage ?? {};
    const files = linkFiles(reply.request, config, sessionId, event.value.files);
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
  throw new HermesError('unavailable', 'The turn ended with no outcome.');
}
