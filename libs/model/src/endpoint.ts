import type { ClientOptions, OpenAI } from 'openai';
import { withoutRefused, type Parameters } from './compatibility.js';
import { EndpointFailure } from './failure.js';
import type { Chunk } from './reply-builder.js';

/** Node's own fetch gives up after this much silence. */
const FETCH_PATIENCE_MS = 300_000;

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
  private client: Promise<OpenAI> | undefined;
  /** Narrowed as the server refuses things. */
  private parameters: Parameters;

  constructor(private readonly options: EndpointOptions) {
    const { origin, pathname } = new URL(options.baseUrl);
    this.name = `${options.modelName} at ${origin}${pathname}`;
    this.parameters = options.parameters;
  }

  /** Yields the reply's chunks, or the whole of one that is not streamed. A `raw` body gets no parameters of ours. */
  async *call(body: object, raw: boolean, signal: AbortSignal): AsyncGenerator<Chunk> {
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    let silence: NodeJS.Timeout | undefined;
    let finished = false;
    signal.addEventListener('abort', hangUp);
    try {
      signal.throwIfAborted();
      const response = await (raw
        ? this.send(body, connection.signal)
        : this.sendOurs(body, connection.signal));
      silence = setTimeout(hangUp, this.options.timeoutMs);
      for await (const chunk of chunksOf(response, () => (finished = true))) {
        silence.refresh();
        const [choice] = chunk.choices ?? [];
        finished ||= Boolean(choice?.finish_reason ?? choice?.message);
        yield chunk;
      }
      connection.signal.throwIfAborted();
      if (!finished) throw new Error('its reply ended early');
    } catch (error) {
      signal.throwIfAborted();
      const cause = connection.signal.aborted
        ? new Error('it fell silent; see model.timeout_seconds')
        : error;
      throw new EndpointFailure(cause, this.options, silence !== undefined);
    } finally {
      clearTimeout(silence);
      signal.removeEventListener('abort', hangUp);
      hangUp();
    }
  }

  private async sendOurs(request: object, signal: AbortSignal): Promise<Response> {
    for (;;) {
      const parameters = this.parameters;
      try {
        return await this.send({ ...parameters, ...request }, signal);
      } catch (error) {
        const { status, message } = error as Error & { status?: number };
        const narrower = status === 400 || status === 422 ? withoutRefused(parameters, message) : undefined;
        if (!narrower) throw error;
        this.parameters = narrower;
      }
    }
  }

  private async send(body: object, signal: AbortSignal): Promise<Response> {
    const client = await (this.client ??= this.connect());
    const named = { ...body, model: this.options.modelName } as OpenAI.ChatCompletionCreateParamsStreaming;
    return client.chat.completions.create(named, { signal }).asResponse();
  }

  private async connect(): Promise<OpenAI> {
    const { OpenAI } = await import('openai');
    const { baseUrl, apiKey, timeoutMs } = this.options;
    return new OpenAI({
      baseURL: baseUrl,
      // The client insists on a key; a local server needs none, and is sent none.
      apiKey: apiKey ?? 'none',
      defaultHeaders: apiKey ? {} : { Authorization: null },
      maxRetries: 0,
      timeout: timeoutMs,
      ...(timeoutMs >= FETCH_PATIENCE_MS && (await patientFetch())),
    });
  }
}

async function patientFetch(): Promise<ClientOptions> {
  const { Agent, fetch } = await import('undici');
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  return { fetch, fetchOptions: { dispatcher } } as unknown as ClientOptions;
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
