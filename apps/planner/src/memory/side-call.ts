import { countTokens, promptTokens } from '@hermes/context';
import type { ChatRequest, Model } from '@hermes/model';
import { quotasOf } from '@hermes/policy';
import type { Call } from '@hermes/rpc';
import type { Parts } from '../parts.js';

/** A side call that is part of no turn. It waits for those that are, and its tokens go straight to the totals. */
export async function backgroundCall(
  parts: Parts,
  model: Model,
  request: ChatRequest,
  call: Call,
): Promise<string> {
  await quotasOf(parts.platform).checkTokens(call.caller);
  const { text, sent, written } = await sideCall(parts, model.background, request, call);
  await parts.sessions.addUsage(call.caller, {
    promptTokens: sent,
    cachedTokens: 0,
    completionTokens: written,
  });
  return text;
}

/** A call that the runtime makes for itself. It offers no tools, and counts towards the caller's quota. */
export async function sideCall(
  { platform }: Parts,
  model: Model,
  { messages }: ChatRequest,
  { caller, signal }: Call,
): Promise<{ text: string; sent: number; written: number }> {
  const stream = model.stream({ messages }, signal);
  let next = await stream.next();
  while (!next.done) next = await stream.next();
  const { text, usage } = next.value;
  const [sent, written] = [
    usage?.promptTokens ?? promptTokens({ messages }),
    usage?.completionTokens ?? countTokens(text),
  ];
  quotasOf(platform).spendTokens(caller, sent + written);
  return { text: text.replace(/^\s*<think>.*?(<\/think>|$)/s, '').trim(), sent, written };
}
