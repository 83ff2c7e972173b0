import { join } from 'node:path';
import { modelCacheDir } from '@hermes/config';
import {
  DEFAULT_MODEL,
  EndpointEmbedder,
  LocalEmbedder,
  SqliteVectorStore,
  type Embedder,
  type Vectors,
} from '@hermes/embeddings';

import { sha256 } from './sets.js';

export function flag(args: string[], name: string): string | undefined {
  return args.includes(name) ? args[args.indexOf(name) + 1] : undefined;
}

/** The embedder that `--embedder` and `--endpoint` name, with every vector kept on disk between runs. */
export function cachedVectors(args: string[]): Vectors {
  const cacheDir = modelCacheDir(process.env);
  const model = flag(args, '--embedder') ?? DEFAULT_MODEL;
  const baseUrl = flag(args, '--endpoint');
  const inner: Embedder = baseUrl
    ? new EndpointEmbedder({ baseUrl, model, apiKey: process.env.HERMES_EMBEDDINGS_API_KEY })
    : new LocalEmbedder({ model, cacheDir });
  const store = new SqliteVectorStore(join(cacheDir, '../bench', 'routing-vectors.db'));
  const embedder: Embedder = {
    model,
    async embed(texts, options) {
      const keys = texts.map((text) => sha256(`${options.kind}:${text}`));
      const known = await store.get(model, keys);
      for (const [at, key] of keys.entries()) {
        if (known.has(key)) continue;
        const [vector] = await inner.embed([texts[at]!], options);
        known.set(key, vector!);
        await store.put(model, new Map([[key, vector!]]));
      }
      return keys.map((key) => known.get(key)!);
    },
    close: () => inner.close(),
  };
  return { embedder, store };
}
