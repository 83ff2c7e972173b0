import { embedderOf, type Vectors, type VectorStore } from '@hermes/embeddings';
import type { Platform } from '@hermes/platform';
import { hashOf } from '@hermes/skill-format';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Tool } from './request.js';
import { ToolList } from './tool-list.js';

const MAX_LISTS = 64;
/** Of JSON, over all lists. */
const MAX_CHARS = 32 * 2 ** 20;
const MAX_VECTORS = 25_000;
const RETRY_MS = 60_000;

interface Entry {
  list: ToolList;
  dropped: AbortController;
  /** When to start on its vectors. Never, while that is under way or done. */
  embedAt: number;
}

/** The lists that clients sent lately, each indexed once. Keywords serve until its vectors are ready. */
export class ToolLists {
  private readonly entries = new LRUCache<string, Entry>({
    max: MAX_LISTS,
    maxSize: MAX_CHARS,
    dispose: ({ dropped }) => dropped.abort(),
  });
  private readonly vectors: Vectors | undefined;
  private readonly oneAtATime = pLimit(1);

  constructor(private readonly platform: Platform) {
    const embedder = embedderOf(platform);
    this.vectors = embedder && { embedder, store: vectorsInMemory() };
  }

  async get(tools: Tool[]): Promise<ToolList> {
    const json = JSON.stringify(tools);
    const hash = hashOf(json);
    let entry = this.entries.get(hash);
    if (!entry) {
      const { top_k: topK, threshold } = this.platform.config.skill_runtime.skill_router;
      const list = new ToolList(hash, tools, { topK, threshold, vectors: this.vectors });
      entry = { list, dropped: new AbortController(), embedAt: 0 };
      this.entries.set(hash, entry, { size: Math.min(json.length, MAX_CHARS) });
    }
    await entry.list.indexed;
    if (this.vectors && Date.now() >= entry.embedAt) void this.embed(entry, this.vectors);
    return entry.list;
  }

  close(): void {
    this.entries.clear();
  }

  private async embed(entry: Entry, vectors: Vectors): Promise<void> {
    const { signal } = entry.dropped;
    entry.embedAt = Infinity;
    try {
      await this.oneAtATime(() => entry.list.embed(vectors, signal));
    } catch (err) {
      entry.embedAt = Date.now() + RETRY_MS;
      if (!signal.aborted)
        this.platform.logger.warn({ err }, "A client's tools are matched by keywords alone");
    }
  }
}

/** Not the skills' store, which forgets nothing: any caller could fill it. It holds one model's vectors. */
function vectorsInMemory(): VectorStore {
  const kept = new LRUCache<string, Float32Array>({ max: MAX_VECTORS });
  return {
    get: async (_model, hashes) =>
      new Map(hashes.filter((hash) => kept.has(hash)).map((hash) => [hash, kept.get(hash) as Float32Array])),
    missing: async (_model, hashes) => hashes.filter((hash) => !kept.get(hash)),
    put: async (_model, vectors) => vectors.forEach((vector, hash) => kept.set(hash, vector)),
    delete: async (_model, hashes) => hashes.forEach((hash) => kept.delete(hash)),
    close: async () => kept.clear(),
  };
}
