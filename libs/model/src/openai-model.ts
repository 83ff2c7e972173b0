import { HermesError, messageOf } from '@hermes/errors';
import type { OpenAI } from 'openai';
import { CACHING_HOSTS, withoutRefused, type Parameters } from './compatibility.js';
import { ReplyBuilder, type Chunk } from './reply-builder.js';
import type { ChatRequest, Model, ModelReply } from './types.js';

export interface Endpoint {
  baseUrl: string;
  modelName: string;
  apiKey: string | undefined;
  temperature: number;
  maxTokens: number;
  contextWindow: number;
  maxRetries: number;
  /** The longest silence, before the reply or within it. */
  timeoutMs: number;
  prefixCache: boolean | undefined;
}

/** Any server that speaks OpenAI's chat completions. */
export class OpenAiModel implements Model {
  readonly promptLimit: number;
  readonly cachesPrefixes: boolean;
  private client: Promise<OpenAI> | undefined;
  /** Narrowed as the server refuses things. */
  private parameters: Parameters;

  constructor(private readonly endpoint: Endpoint) {
    const maxTokens = Math.min(endpoint.maxTokens, Math.floor(endpoint.contextWindow / 4));
    this.promptLimit = endpoint.contextWindow - maxTokens;
    this.cachesPrefixes = endpoint.prefixCache ?? CACHING_HOSTS.test(new URL(endpoint.baseUrl).hostname);
    this.parameters = {
      model: endpoint.modelName,
      temperature: endpoint.temperature,
      max_tokens: maxTokens,
      stream: true,
      stream_options: { include_usage: true },
    };
  }

  async *stream(request: ChatRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply> {
    const builder = new ReplyBuilder();
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    let silence: NodeJS.Timeout | undefined;
    signal.addEventListener('abort', hangUp);
    try {
      signal.throwIfAborted();
      const response = await this.send(request, connection.signal);
      silence = setTimeout(hangUp, this.endpoint.timeoutMs);
      for await (const chunk of chunksOf(response, () => (builder.finished = true))) {
        silence.refresh();
        const text = builder.add(chunk);
        if (text) yield text;
      }
      connection.signal.throwIfAborted();
    } catch (error) {
      signal.throwIfAborted();
      throw this.failure(
        connection.signal.aborted ? new Error('it fell silent; see model.timeout_seconds') : error,
      );
    } finally {
      clearTimeout(silence);
      signal.removeEventListener('abort', hangUp);
      hangUp();
    }
    if (!builder.finished) throw this.failure(new Error('its reply ended early'));
    return builder.build();
  }

  private async send(request: ChatRequest, signal: AbortSignal): Promise<Response> {
    const client = await (this.client ??= this.connect());
    for (;;) {
      const parameters = this.parameters;
      try {
        const body = { ...parameters, ...request } as unknown as OpenAI.ChatCompletionCreateParamsStreaming;
        return await client.chat.completions.create(body, { signal }).asResponse();
      } catch (error) {
        const { status } = error as { status?: number };
        const narrower =
          status === 400 || status === 422 ? withoutRefused(parameters, messageOf(error)) : undefined;
        if (!narrower) throw error;
        this.parameters = narrower;
      }
    }
  }

  private async connect(): Promise<OpenAI> {
    const { OpenAI } = await import('openai');
    const { baseUrl, apiKey, maxRetries, timeoutMs } = this.endpoint;
    return new OpenAI({
      baseURL: baseUrl,
      // The client insists on a key; a local server needs none, and is sent none.
      apiKey: apiKey ?? 'none',
      defaultHeaders: apiKey ? {} : { Authorization: null },
      maxRetries,
      timeout: timeoutMs,
    });
  }

  private failure(error: unknown): HermesError {
    const { baseUrl, apiKey } = this.endpoint;
    let root = error;
    while (root instanceof Error && root.cause instanceof Error) root = root.cause;
    const cause = (messageOf(root) || messageOf(error)).slice(0, 500).replace(/\.$/, '');
    const advice = {
      401: ' Check HERMES_MODEL_API_KEY.',
      404: ' Check the model name, and that the URL ends as the server expects, usually in /v1.',
    }[(error as { status?: number }).status ?? 0];
    const window = /context.{0,20}(length|size|window)/i.test(cause)
      ? " Set model.context_window to the model's own."
      : '';
    const { origin, pathname } = new URL(baseUrl);
    const message = `The model at ${origin}${pathname} failed: ${cause}.${advice ?? window}`;
    return new HermesError(
      'model_failed',
      apiKey && apiKey.length > 8 ? message.replaceAll(apiKey, '[key]') : message,
    );
  }
}

/** `onDone` hears of the closing [DONE], which the client's parser keeps to itself. Some servers give no other end. */
async function* chunksOf(response: Response, onDone: () => void): AsyncGenerator<Chunk> {
  if (response.headers.get('content-type')?.includes('application/json')) {
    const whole = (await response.json()) as Chunk & { error?: { message?: string } };
    if (whole.error) throw new Error(whole.error.message ?? JSON.stringify(whole.error));
    yield whole;
  } else {
    const { Stream } = await import('openai/core/streaming');
    let tail = '';
    const watcher = new TransformStream<Uint8Array, Uint8Array>({
      transform(bytes, next) {
        tail = (tail + Buffer.from(bytes.subarray(-32)).toString('latin1')).slice(-32);
        if (/data: ?\[DONE\]\s*$/.test(tail)) onDone();
        next.enqueue(bytes);
      },
    });
    yield* Stream.fromSSEResponse<Chunk>(
      new Response(response.body?.pipeThrough(watcher)),
      new AbortController(),
    );
  }
}
