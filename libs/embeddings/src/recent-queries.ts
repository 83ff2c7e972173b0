import { LRUCache } from 'lru-cache';
import type { Embedder } from './embedder.js';

/** Enough for the turns that are under way at once. */
const KEPT = 64;

/**
 * One turn wants its request's vector up to three times: to route, to recall memories and to keep a lesson.
 * This runs the model once for them. Only the first text of a call is kept, as the rest are its clauses.
 */
export function withRecentQueries(inner: Embedder): Embedder {
  const recent = new LRUCache<string, Float32Array>({ max: KEPT });
  return {
    model: inner.model,
    async embed(texts, options) {
      if (options.kind !== 'query') return inner.embed(texts, options);
      const known = texts.map((text) => recent.get(text)?.slice());
      const computed = await inner.embed(
        texts.filter((_, at) => !known[at]),
        options,
      );
      const vectors = known.map((vector) => vector ?? computed.shift()!);
      if (vectors[0] && !options.background) recent.set(texts[0]!, vectors[0].slice());
      return vectors;
    },
    close: () => inner.close(),
  };
}
