import type { ChatRequest } from '@hermes/model';
import type { Step } from '@hermes/proto';
import { countTokens } from './tokens.js';

const TOKENS_PER_MESSAGE = 4;
const SHORT_REPLY_CHARS = 400;

/** What a request takes, tool definitions included. */
export function promptTokens({ messages, tools }: ChatRequest): number {
  return messages.reduce(
    (sum, message) => {
      const calls = 'tool_calls' in message ? countTokens(JSON.stringify(message.tool_calls)) : 0;
      return sum + TOKENS_PER_MESSAGE + countTokens(message.content ?? '') + calls;
    },
    countTokens(JSON.stringify(tools ?? [])),
  );
}

/**
 * Frees about `excess` tokens by shortening these steps' tool replies, oldest first. Loaded instructions
 * go last, as the task still depends on them. Returns false if there was nothing to shorten.
 */
export function fitTurn(steps: Step[], excess: number): boolean {
  const long = steps
    .flatMap((step) => step.toolCalls)
    .filter(({ reply }) => (reply?.length ?? 0) > SHORT_REPLY_CHARS);
  const isInstructions = (reply = ''): number => Number(reply.includes('<instructions skill='));
  let freed = 0;
  for (const call of long.sort((a, b) => isInstructions(a.reply) - isInstructions(b.reply))) {
    if (freed >= excess) break;
    const { summary, handle } = call.skillCall ?? {};
    const whereElse = handle
      ? `The whole result is in the workspace file ${handle}.`
      : 'Ask again if you need it.';
    const short = `${summary ?? ''} [Shortened to fit. ${whereElse}]`.trim().slice(0, SHORT_REPLY_CHARS);
    freed += countTokens(call.reply ?? '') - countTokens(short);
    call.reply = short;
  }
  return long.length > 0;
}
