import type { ChatRequest, Model, ModelReply } from '@hermes/model';

/** A call that the runtime makes for itself: it offers no tools, and yields to the calls of turns. */
export async function sideCall(
  model: Model,
  { messages }: ChatRequest,
  signal: AbortSignal,
): Promise<ModelReply> {
  const stream = model.stream({ messages }, signal);
  for (;;) {
    const next = await stream.next();
    if (next.done)
      return { ...next.value, text: next.value.text.replace(/^\s*<think>.*?(<\/think>|$)/s, '').trim() };
  }
}
