import type { Database } from '@hermes/database';
import { embedderOf } from '@hermes/embeddings';
import { shared } from '@hermes/platform';
import { FactStore } from './fact-store.js';
import { Recall } from './recall.js';
import { ReviewStore } from './review-store.js';
import { openMemoryTables } from './tables.js';

interface Memory {
  db: Database;
  store: FactStore;
  reviews: ReviewStore;
  recall: Recall;
  close(): Promise<void>;
}

/** It touches neither the database nor the embedder until it is used. */
export const memoryOf = shared((platform): Memory => {
  const { long_term_store: kind, expire_days: lifetimes } = platform.config.memory;
  const db = openMemoryTables(platform.databases);
  const store = new FactStore(db);
  const recall = new Recall({
    store,
    lifetimes,
    embedder: () => (kind.endsWith('+vector') ? embedderOf(platform) : undefined),
    onFailure: (err) => platform.logger.debug({ err }, 'Memories could not be embedded or marked as used'),
  });
  return { db, store, reviews: new ReviewStore(db), recall, close: () => recall.close() };
});
