import { EventEmitter } from 'node:events';
import { withoutRefused, type Parameters } from './compatibility.js';
import { EndpointFailure } from './failure.js';
import { chunksOf, connectToServer, DONE, type Post, type Reply } from './model-server.js';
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

/** One server that speaks OpenAI's chat completions. It tries each call once. */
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
    const { baseUrl, apiKey, timeoutMs } = this.options;
    const post = (this.post ??= await connectToServer(baseUrl, apiKey));
    signal.throwIfAborted();
    const connection = Object.assign(new EventEmitter(), { aborted: false });
    const hangUp = (): void => void ((connection.aborted = true), connection.emit('abort'));
    const send = (sent: object): Promise<Reply> =>
      post({ ...sent, model: this.options.modelName }, connection);
    const silence = setTimeout(hangUp, timeoutMs);
    let [answered, finished, closed] = [false, false, false];
    signal.addEventListener('abort', hangUp);
    try {
      const reply = await (raw ? send(body) : this.sendOurs(body, send));
      answered = true;
      silence.refresh();
      for await (const chunks of chunksOf(reply)) {
        for (const chunk of chunks) {
          closed ||= chunk === DONE;
          if (closed || chunk === DONE) break;
          silence.refresh();
          const [choice] = chunk.choices ?? [];
          finished ||= Boolean(choice?.finish_reason ?? choice?.message);
          yield chunk;
        }
      }
      if (!finished && !closed) throw new Error('its reply ended early');
    } catch (error) {
      signal.throwIfAborted();
      const cause = connection.aborted ? new Error('it fell silent; see model.timeout_seconds') : error;
      throw new EndpointFailure(cause, this.options, answered);
    } finally {
      clearTimeout(silence);
      signal.removeEventListener('abort', hangUp);
    }
  }

  private async sendOurs(request: object, send: (body: object) => Promise<Reply>): Promise<Reply> {
    for (;;) {
      const parameters = this.parameters;
      try {
        return await send({ ...parameters, ...request });
      } catch (error) {
        const { status, message } = error as Error & { status?: number };
        const narrower = status === 400 || status === 422 ? withoutRefused(parameters, message) : undefined;
        if (!narrower) throw error;
        this.parameters = narrower;
      }
    }
  }
}
