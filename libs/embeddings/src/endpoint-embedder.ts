import { HermesError, messageOf } from '@hermes/errors';
import type OpenAI from 'openai';
import { normalize, type Embedder, type EmbedOptions } from './embedder.js';

/** Within the limits of small self-hosted servers. */
const BATCH = 32;
const LONGEST_TEXT = 1500;
const TIMEOUT_MS = 60_000;

export interface EndpointOptions {
  /** Up to and including `/v1`. */
  baseUrl: string;
  model: string;
  apiKey?: string;
}

/** Any server that speaks OpenAI's `POST /embeddings`. */
export class EndpointEmbedder implements Embedder {
  readonly model: string;
  readonly #options: EndpointOptions;
  readonly #closed = new AbortController();
  #client: Promise<OpenAI> | undefined;

  constructor(options: EndpointOptions) {
    this.model = options.model;
    this.#options = options;
  }

  async embed(texts: string[], options: EmbedOptions): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    for (let at = 0; at < texts.length; at += BATCH) {
      // A signal for each request: the client never takes its listener off.
      const signal = AbortSignal.any([this.#closed.signal, ...(options.signal ? [options.signal] : [])]);
      try {
        vectors.push(...(await this.#request(texts.slice(at, at + BATCH), signal, options.background)));
      } catch (cause) {
        signal.throwIfAborted();
        const message = `The embeddings endpoint ${this.#options.baseUrl} failed: ${messageOf(cause)}`;
        throw new HermesError('unavailable', message, { cause });
      }
    }
    return vectors;
  }

  async close(): Promise<void> {
    this.#closed.abort(new HermesError('cancelled', 'The embedder was closed.'));
  }

  async #request(texts: string[], signal: AbortSignal, background = false): Promise<Float32Array[]> {
    const { baseUrl, apiKey } = this.#options;
    this.#client ??= import('openai').then(
      // An explicit key, so that the chat model's key in the environment never goes to this server.
      ({ default: Client }) =>
        new Client({ baseURL: baseUrl, apiKey: apiKey || 'none', timeout: TIMEOUT_MS }),
    );
    const input = texts.map((text) => text.slice(0, LONGEST_TEXT).replace(/\p{Surrogate}/gu, '') || ' ');
    const { data } = await (
      await this.#client
    ).embeddings.create(
      { model: this.model, input, encoding_format: 'float' },
      { signal, maxRetries: background ? 2 : 0 },
    );
    const vectors = data
      .toSorted((a, b) => a.index - b.index)
      .map(({ embedding }) => Float32Array.from(embedding));
    const size = vectors[0]?.length;
    if (
      !size ||
      vectors.length !== texts.length ||
      vectors.some((v) => v.length !== size || !v.every(Number.isFinite))
    ) {
      throw new Error('it did not answer with one vector of numbers for each text.');
    }
    return vectors.map(normalize);
  }
}
