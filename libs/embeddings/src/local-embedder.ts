import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { HermesError, messageOf } from '@hermes/errors';
import { untilAborted } from '@hermes/rpc';
import { normalize, type Embedder, type EmbedOptions, type TextKind } from './embedder.js';
import { modelFiles, type ModelSource } from './model-files.js';

/** docs/routing.md has the comparison behind this choice. */
export const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';

/** The model reads a few hundred tokens; the rest is not worth tokenizing. */
const LONGEST_TEXT = 2000;
const RETRY_AFTER_MS = 60_000;

interface Job {
  text: string;
  signal: AbortSignal | undefined;
  resolve(vector: Float32Array): void;
  reject(error: unknown): void;
}

/** Runs an ONNX sentence model on a worker thread. Nothing is downloaded or loaded before the first call. */
export class LocalEmbedder implements Embedder {
  readonly model: string;
  readonly #source: ModelSource;
  readonly #closed = new AbortController();
  readonly #urgent: Job[] = [];
  readonly #background: Job[] = [];
  #worker: Worker | undefined;
  #draining: Promise<void> | undefined;
  #failure: { error: HermesError; until: number } | undefined;

  constructor(source: ModelSource) {
    this.model = source.model;
    this.#source = source;
  }

  async embed(texts: string[], { kind, background, signal }: EmbedOptions): Promise<Float32Array[]> {
    this.#closed.signal.throwIfAborted();
    signal?.throwIfAborted();
    if (this.#failure && Date.now() < this.#failure.until) throw this.#failure.error;
    if (texts.length === 0) return [];
    const queue = background ? this.#background : this.#urgent;
    const vectors = texts.map(
      (text) =>
        new Promise<Float32Array>((resolve, reject) => {
          queue.push({ text: this.#prefix(kind) + text.slice(0, LONGEST_TEXT), signal, resolve, reject });
        }),
    );
    this.#draining ??= this.#drain();
    return signal ? untilAborted(Promise.all(vectors), signal) : Promise.all(vectors);
  }

  async close(): Promise<void> {
    this.#closed.abort(new HermesError('cancelled', 'The embedder was closed.'));
    await this.#draining;
    await this.#worker?.terminate();
  }

  /** The E5 family was trained with these, and does badly without. */
  #prefix(kind: TextKind): string {
    if (!/\be5\b/i.test(this.model)) return '';
    return kind === 'query' ? 'query: ' : 'passage: ';
  }

  /** One text at a time: on a CPU a batch is no faster, and a request would have to wait behind it. */
  async #drain(): Promise<void> {
    let job: Job | undefined;
    try {
      const worker = await this.#start();
      worker.ref();
      while ((job = this.#urgent.shift() ?? this.#background.shift())) {
        if (job.signal?.aborted) continue;
        worker.postMessage(job.text);
        const [vector] = (await once(worker, 'message', { signal: this.#closed.signal })) as [Float32Array];
        job.resolve(normalize(vector));
      }
      worker.unref();
    } catch (cause) {
      const error = this.#explain(cause);
      this.#failure = { error, until: Date.now() + RETRY_AFTER_MS };
      for (const left of [job, ...this.#urgent.splice(0), ...this.#background.splice(0)]) left?.reject(error);
      await this.#worker?.terminate();
      this.#worker = undefined;
    }
    this.#draining = undefined;
  }

  async #start(): Promise<Worker> {
    if (this.#worker) return this.#worker;
    const workerData = await modelFiles(this.#source, this.#closed.signal);
    this.#worker = new Worker(new URL('../worker/onnx-embedder.js', import.meta.url), {
      workerData,
      // The parent's loaders and flags are not meant for this plain script.
      execArgv: [],
    });
    return this.#worker;
  }

  #explain(cause: unknown): HermesError {
    if (this.#closed.signal.aborted) return this.#closed.signal.reason as HermesError;
    if (cause instanceof HermesError) return cause;
    return new HermesError('unavailable', `The model ${this.model} failed: ${messageOf(cause)}`, { cause });
  }
}
