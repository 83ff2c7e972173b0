import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { ProxyService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { documented } from '../http/documented.js';
import { streamEvents } from './event-stream.js';
import { callOf } from '../http/request.js';

export function bringsTools(body: unknown): body is { stream?: unknown } {
  const tools = (body as { tools?: unknown } | null | undefined)?.tools;
  return Array.isArray(tools) && tools.length > 0;
}

/** Answers a chat completion that brings its own tools. The planner checks the body. */
export async function proxyChat(
  platform: Platform,
  body: { stream?: unknown },
  reply: FastifyReply,
): Promise<unknown> {
  async function relay(onReply: (json: string) => void): Promise<void> {
    const proxy = createClient(ProxyService, platform.peers);
    for await (const { event } of proxy.complete({ bodyJson: JSON.stringify(body) }, callOf(reply))) {
      if (event.case === 'replyJson') onReply(event.value);
      if (event.case !== 'slimming') continue;
      const { toolsForwarded, toolsGiven, tokensSaved } = event.value;
      reply
        .header('x-tools-forwarded', `${toolsForwarded}/${toolsGiven}`)
        .header('x-tokens-saved', tokensSaved);
    }
  }
  if (body.stream) return streamEvents(reply, relay);
  let completion = '';
  await relay((json) => (completion = json));
  return reply.type('application/json').send(completion);
}

/** Some libraries use this API unless they are told otherwise, and a bare 404 would not say what to change. */
export function refuseResponsesApi(app: FastifyInstance): void {
  app.post('/v1/responses', documented({ summary: 'Refused: use chat completions', status: 404 }), () => {
    throw new HermesError(
      'not_found',
      'This server speaks chat completions, and not the Responses API. ' +
        "In @openai/agents, call setOpenAIAPI('chat_completions'); in Vercel's ai, use openai.chat(name).",
    );
  });
}
