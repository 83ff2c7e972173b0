import { HermesError } from '@hermes/errors';
import type { Failover } from './failover.js';
import { EndpointFailure } from './failure.js';
import { ReplyBuilder } from './reply-builder.js';
import type { ChatRequest, Model, ModelReply } from './types.js';

/** A model behind OpenAI's chat completions. */
export class OpenAiModel implements Model {
  readonly background: Model;

  constructor(
    private readonly failover: Failover,
    readonly promptLimit: number,
    readonly cachesPrefixes: boolean,
    private readonly yields = false,
  ) {
    this.background = yields ? this : new OpenAiModel(failover, promptLimit, cachesPrefixes, true);
  }

  async *stream(body: ChatRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply> {
    const builder = new ReplyBuilder();
    for await (const chunk of this.failover.call({ body, raw: false, background: this.yields, signal })) {
      const text = builder.add(chunk);
      if (text) yield text;
    }
    return builder.build();
  }

  async *forward(body: Record<string, unknown>, signal: AbortSignal): AsyncGenerator<object> {
    try {
      yield* this.failover.call({ body, raw: true, background: this.yields, signal });
    } catch (error) {
      // The client wrote the body, so a refusal of it is the client's to mend.
      if (!(error instanceof EndpointFailure) || error.remedy !== 'none') throw error;
      throw new HermesError('invalid_request', error.message, { details: error.details });
    }
  }
}
