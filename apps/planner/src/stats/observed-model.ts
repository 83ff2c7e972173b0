import { countTokens, promptTokens } from '@hermes/context';
import { metricsOf } from '@hermes/metrics';
import { isContextTooLong, type ChatRequest, type Model, type ModelReply } from '@hermes/model';
import type { Platform } from '@hermes/platform';
import { currentSpan } from '@hermes/tracing';
import { countTokensSpent } from './observe.js';

/** The same model, with each call a stage of its trace and its tokens counted. */
export function observedModel(platform: Platform, model: Model): Model {
  async function* asStage<Item, Result>(
    prompt: object,
    steps: AsyncGenerator<Item, Result>,
  ): AsyncGenerator<Item, Result> {
    const span = currentSpan()?.child('model');
    span?.keepPrompt(prompt);
    try {
      return yield* span?.stream(steps) ?? steps;
    } catch (error) {
      if (isContextTooLong(error)) metricsOf(platform).add('context_overflows_total', { found_by: 'model' });
      throw error;
    }
  }

  async function* stream(request: ChatRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply> {
    const reply = yield* model.stream(request, signal);
    const { usage, text, toolCalls } = reply;
    reply.usage = usage ?? {
      promptTokens: promptTokens(request),
      cachedTokens: 0,
      completionTokens: countTokens(text + toolCalls.map((call) => call.name + call.arguments).join('')),
    };
    countTokensSpent(platform, reply.usage);
    return reply;
  }

  const observed = {
    promptLimit: model.promptLimit,
    cachesPrefixes: model.cachesPrefixes,
    stream: (request, signal) => asStage(request, stream(request, signal)),
    // The proxy counts these tokens, as it is the one that reads the chunks.
    forward: (body, signal) => asStage(body, model.forward(body, signal)),
    get background(): Model {
      return model.background === model ? observed : observedModel(platform, model.background);
    },
  } satisfies Model as Model;
  return observed;
}
