import { countTokens, promptTokens } from '@hermes/context';
import type { ChatRequest, Model } from '@hermes/model';
import { quotasOf } from '@hermes/policy';
import type { Caller } from '@hermes/proto';
import type { Parts } from '../parts.js';

/** A call that the runtime makes for itself. It offers no tools, and counts towards the caller's quota. */
export async function sideCall(
  { platform }: Parts,
  model: Model,
  { messages }: ChatRequest,
  { caller, signal }: { caller: Caller; signal: AbortSignal },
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
