import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { normalize, type Vectors } from '@hermes/embeddings';
import type { Catalog, Entry } from './catalog.js';
import { cosine, pack, type PackedVector } from './packed-vector.js';
import { ASSORTED_REQUESTS, IDLE_CHAT } from './reference-texts.js';
import type { Remembered } from './team-lessons.js';

const BATCH = 256;
/** After a failure, requests do not wait for the embedder again for this long. */
const REST_MS = 30_000;

export interface MeaningOptions extends Vectors {
  /** How long a request waits for its vector before keywords serve alone. 5 seconds by default. */
  timeoutMs?: number;
  /** Called when the embedder first fails a request, and again only after it has worked in between. */
  onFailure?: (error: unknown) => void;
}

export interface QueryMeaning {
  whole: Float32Array;
  clauses: (Float32Array | undefined)[];
  /** The cosine of the closest piece of idle chat. */
  idleness: number;
}

interface Reference {
  centres: Record<'query' | 'skill', Float32Array>;
  idleChat: (PackedVector | undefined)[];
}

/**
 * The router's side of embeddings. Every vector has the model's common direction taken out, which puts
 * unrelated texts near a cosine of 0 for any model, so that one set of fitted weights serves them all.
 */
export class Meanings {
  readonly #options: MeaningOptions;
  readonly #lessonsAwaited = new Map<string, Remembered>();
  readonly #lessonsDropped = new Set<string>();
  #reference: Reference | undefined;
  #restUntil = 0;

  constructor(options: MeaningOptions) {
    this.#options = options;
  }

  /** Undefined when keywords must serve alone. */
  async ofQuery(query: string, clauses: string[]): Promise<QueryMeaning | undefined> {
    const { embedder, timeoutMs = 5000, onFailure } = this.#options;
    const reference = this.#reference;
    if (!reference || Date.now() < this.#restUntil) return undefined;
    try {
      const signal = AbortSignal.timeout(timeoutMs);
      const vectors = await embedder.embed([query, ...clauses], { kind: 'query', signal });
      this.#restUntil = 0;
      const [whole, ...parts] = vectors.map((vector) => centred(vector, reference.centres.query));
      if (!whole) return undefined;
      const idleness = Math.max(...reference.idleChat.map((chat) => cosine(whole, chat) || 0));
      return { whole, clauses: parts, idleness };
    } catch (error) {
      if (this.#restUntil === 0) onFailure?.(error);
      this.#restUntil = Date.now() + REST_MS;
      return undefined;
    }
  }

  /** Gives the skills that await a vector the one that the store has for them. */
  async loadSkills(
    wanted: Entry[],
    { awaitingVector: awaiting, vectors }: Catalog,
    signal?: AbortSignal,
  ): Promise<void> {
    const { embedder, store } = this.#options;
    for (const entries of batches(wanted)) {
      // A local store answers at once, and a long load would leave no gap for requests.
      await setImmediate(undefined, { signal });
      const stored = await store.get(
        embedder.model,
        entries.map(({ hash }) => hash),
      );
      if (stored.size === 0) continue;
      const { centres } = await this.#loadReference(signal);
      for (const entry of entries) {
        const vector = stored.get(entry.hash);
        // An entry that has stopped waiting meanwhile may have lost its slot to another.
        const direction = vector && awaiting.delete(entry) && centred(vector, centres.skill);
        if (direction) vectors.set(entry.slot, direction);
      }
    }
  }

  noteLessons(added: Remembered | undefined, dropped: Remembered[]): void {
    if (added && !added.vector) this.#lessonsAwaited.set(added.key, added);
    if (added) this.#lessonsDropped.delete(added.key);
    for (const { key } of dropped) {
      this.#lessonsAwaited.delete(key);
      this.#lessonsDropped.add(key);
    }
  }

  async loadLessons(signal?: AbortSignal): Promise<void> {
    const { embedder, store } = this.#options;
    for (const keys of batches([...this.#lessonsDropped])) {
      await store.delete(embedder.model, keys);
      for (const key of keys) this.#lessonsDropped.delete(key);
    }
    for (const lessons of batches([...this.#lessonsAwaited.values()])) {
      const { centres } = await this.#loadReference(signal);
      const vectors = await this.#stored(
        new Map(lessons.map(({ key, query }) => [key, query])),
        'query',
        signal,
      );
      lessons.forEach((lesson, at) => {
        lesson.vector = packCentred(vectors[at]!, centres.query);
        if (this.#lessonsAwaited.get(lesson.key) === lesson) this.#lessonsAwaited.delete(lesson.key);
      });
    }
  }

  async #loadReference(signal?: AbortSignal): Promise<Reference> {
    if (this.#reference) return this.#reference;
    // A model takes seconds to load, and the first request must not spend its deadline on that.
    await this.#options.embedder.embed(['ready'], { kind: 'query', background: true, signal });
    const load = (texts: string[], kind: 'query' | 'skill') => {
      const key = (text: string) => createHash('sha256').update(`reference ${kind} ${text}`).digest('hex');
      return this.#stored(new Map(texts.map((text) => [key(text), text])), kind, signal);
    };
    const query = meanOf(await load(ASSORTED_REQUESTS, 'query'));
    const skill = meanOf(await load(ASSORTED_REQUESTS, 'skill'));
    const idleChat = (await load(IDLE_CHAT, 'query')).map((vector) => packCentred(vector, query));
    return (this.#reference = { centres: { query, skill }, idleChat });
  }

  /** The vectors of texts by key, computed only where the store lacks them. */
  async #stored(
    texts: Map<string, string>,
    kind: 'query' | 'skill',
    signal?: AbortSignal,
  ): Promise<Float32Array[]> {
    const { embedder, store } = this.#options;
    const keys = [...texts.keys()];
    const stored = await store.get(embedder.model, keys);
    const missing = keys.filter((key) => !stored.has(key));
    const vectors = await embedder.embed(
      missing.map((key) => texts.get(key)!),
      { kind, background: true, signal },
    );
    const computed = new Map(missing.map((key, at) => [key, vectors[at]!]));
    if (computed.size > 0) await store.put(embedder.model, computed);
    return keys.map((key) => stored.get(key) ?? computed.get(key)!);
  }
}

function batches<T>(items: T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / BATCH) }, (_, at) =>
    items.slice(at * BATCH, (at + 1) * BATCH),
  );
}

function isReadable(vector: Float32Array): boolean {
  return vector.some((value) => value !== 0);
}

function meanOf(vectors: Float32Array[]): Float32Array {
  const readable = vectors.filter(isReadable);
  return vectors[0]!.map(
    (_, at) => readable.reduce((sum, vector) => sum + vector[at]!, 0) / (readable.length || 1),
  );
}

function centred(vector: Float32Array, centre: Float32Array): Float32Array | undefined {
  if (vector.length !== centre.length || !isReadable(vector)) return undefined;
  const direction = new Float32Array(vector.length);
  for (let at = 0; at < vector.length; at++) direction[at] = vector[at]! - centre[at]!;
  return normalize(direction);
}

function packCentred(vector: Float32Array, centre: Float32Array): PackedVector | undefined {
  const direction = centred(vector, centre);
  return direction && pack(direction);
}
