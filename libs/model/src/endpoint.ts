import { withoutRefused, type Parameters } from './compatibility.js';
import { EndpointFailure } from './failure.js';
import { connectToServer, type Post } from './model-server.js';
import type { Chunk } from './reply-builder.js';

export interface EndpointOptions {
  baseUrl: string;
  modelName: string;
  apiKey: string | undefined;
  keyVariable: string;
  /** The longest silence, before the reply or within it. */
  timeoutMs: number;
  /** Ours, for a call that is not forwarded. */
  parameters: Parameters;
}

/** One server that speaks OpenAI's chat completions. It tries a call again only without a parameter that it refused. */
export class Endpoint {
  /** The same in every process, and free of credentials. */
  readonly name: string;
  private post: Post | undefined;
  /** Narrowed as the server refuses things. */
  private parameters: Parameters;

  constructor(private readonly options: EndpointOptions) {
    const { origin, pathname } = new URL(options.baseUrl);
    this.name = `${options.modelName} at ${origin}${pathname}`;
    this.parameters = options.parameters;
  }

  /** Yields the reply's chunks, or the whole of one that is not streamed. A `raw` body gets no parameters of ours. */
  async *call(body: object, raw: boolean, signal: AbortSignal): AsyncGenerator<Chunk> {
    const { baseUrl, apiKey, modelName, timeoutMs } = this.options;
    const post = (this.post ??= await connectToServer(baseUrl, apiKey).catch((error: unknown) => {
      // Such as a key with a line break in it, which the error would spell out.
      throw new EndpointFailure(error, this.options, true);
    }));
    for (;;) {
      signal.throwIfAborted();
      const parameters = raw ? {} : this.parameters;
      const reply = post(Object.assign({}, parameters, body, { model: modelName }));
      const silence = setTimeout(() => reply.hangUp('it fell silent; see model.timeout_seconds'), timeoutMs);
      const hangUp = (): void => reply.hangUp();
      signal.addEventListener('abort', hangUp);
      try {
        let finished = false;
        for (let chunk = await reply.next(); chunk; chunk = await reply.next()) {
          signal.throwIfAborted();
          silence.refresh();
          const choice = chunk.choices?.[0];
          finished ||= Boolean(choice?.finish_reason ?? choice?.message);
          yield chunk;
        }
        if (finished || reply.closed) return;
        throw new Error('its reply ended early');
      } catch (error) {
        signal.throwIfAborted();
        const { status, message } = error as Error & { status?: number };
        const narrower = status === 400 || status === 422 ? withoutRefused(parameters, message) : undefined;
        if (!narrower) throw new EndpointFailure(error, this.options, reply.accepted);
        this.parameters = narrower;
      } finally {
        clearTimeout(silence);
        signal.removeEventListener('abort', hangUp);
        hangUp();
      }
    }
  }
}
