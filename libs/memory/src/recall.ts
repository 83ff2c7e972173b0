import { setImmediate } from 'node:timers/promises';
import type { Embedder } from '@hermes/embeddings';
import { LRUCache } from 'lru-cache';
import { FactIndex, type Evidence } from './fact-index.js';
import type { FactStore, Version } from './fact-store.js';
import { DAY_MS, type Fact, type Lifetimes, type Owner } from './fact.js';
import { encodeVectors, passagesOf } from './passages.js';

const FACTS_IN_PROCESS = 100_000;
/** Also the longest that another planner holds a copy of an erased user's facts, which it can no longer recall. */
const KEPT_IN_PROCESS_MS = 10 * 60_000;
const INDEXED_AT_ONCE = 200;
const EMBEDDED_AT_ONCE = 16;
/** How long a request waits for vectors before it goes by keywords. */
const VECTOR_WAIT_MS = 2000;
const REQUEST_CHARS = 2000;

interface Copy extends Version {
  index: FactIndex;
  /** Updates run one after another, so that none applies older rows over newer. */
  updated: Promise<unknown>;
  embedding?: Promise<void>;
}

interface RecallOptions {
  store: FactStore;
  lifetimes: Lifetimes;
  /** Called only once a user has facts. */
  embedder(): Embedder | undefined;
  /** Hears of failures that cost a request nothing but quality. */
  onFailure(error: unknown): void;
}

/** Searches a copy of each active user's facts, which one read of their version keeps current. */
export class Recall {
  private readonly copies = new LRUCache<string, Copy>({
    maxSize: FACTS_IN_PROCESS,
    sizeCalculation: ({ index }) => index.size + 10,
    ttl: KEPT_IN_PROCESS_MS,
    ttlAutopurge: true,
  });
  private readonly closed = new AbortController();
  private readonly writes = new Set<Promise<unknown>>();

  constructor(private readonly options: RecallOptions) {}

  /** The facts that hold, in no order. */
  async facts(owner: Owner): Promise<Fact[]> {
    return (await this.copyOf(owner))?.index.facts() ?? [];
  }

  /** Every fact that holds, with what speaks for it. */
  async weigh(owner: Owner, request: string): Promise<Evidence[]> {
    const copy = await this.copyOf(owner);
    if (!copy?.index.size) return [];
    const text = request.slice(0, REQUEST_CHARS);
    return copy.index.weigh(text, await this.vectorOf(owner, copy, text));
  }

  /** Keeps them from expiring by disuse. It writes once a day for a fact, and nobody waits for it. */
  noteUse(owner: Owner, facts: Fact[]): void {
    const now = Date.now();
    const rows = facts.filter(({ usedAt }) => now - usedAt > DAY_MS).map(({ id }) => [now, id]);
    if (rows.length > 0) void this.inBackground(this.options.store.updateEach(owner, 'used_at = ?', rows));
  }

  /** Resolves once each of the user's facts has its vectors, or the embedder has failed. */
  async embedAll(owner: Owner): Promise<void> {
    const copy = await this.copyOf(owner);
    if (copy) await this.embedding(owner, copy);
  }

  drop(owner: Owner): void {
    this.copies.delete(nameOf(owner));
  }

  async close(): Promise<void> {
    this.closed.abort();
    await Promise.all(this.writes);
    this.copies.clear();
  }

  private async copyOf(owner: Owner): Promise<Copy | undefined> {
    const { store } = this.options;
    const name = nameOf(owner);
    const version = await store.version(owner);
    if (!version) return void this.drop(owner);
    const known = this.copies.get(name);
    const copy: Copy =
      known?.epoch === version.epoch
        ? known
        : {
            ...version,
            revision: 0,
            index: new FactIndex(this.options.embedder()?.model, this.options.lifetimes),
            updated: Promise.resolve(),
          };
    this.copies.set(name, copy);
    if (copy.revision >= version.revision) return copy;
    const update = copy.updated.then(async () => {
      if (copy.revision >= version.revision) return;
      for (const [at, fact] of (await store.changedSince(owner, copy.revision)).entries()) {
        copy.index.put(fact);
        // Thousands take seconds, for which other users' turns must not stand still.
        if (at % INDEXED_AT_ONCE === INDEXED_AT_ONCE - 1) await setImmediate();
      }
      copy.revision = version.revision;
      // The cache weighs an entry only when it is new.
      if (this.copies.peek(name) === copy && this.copies.delete(name)) this.copies.set(name, copy);
    });
    copy.updated = update.catch(() => {});
    await update;
    return copy;
  }

  private async vectorOf(owner: Owner, copy: Copy, request: string): Promise<Float32Array | undefined> {
    const embedder = this.options.embedder();
    if (!embedder) return undefined;
    const signal = AbortSignal.timeout(VECTOR_WAIT_MS);
    const waiting = copy.index.unembedded.size;
    const embedded = waiting > 0 && this.embedding(owner, copy);
    const [vector] = await embedder.embed([request], { kind: 'query', signal }).catch(() => []);
    // A few new facts are worth the wait. Many go by keywords until their turn has come.
    if (embedded && waiting <= EMBEDDED_AT_ONCE && !signal.aborted) {
      await Promise.race([embedded, new Promise((resolve) => signal.addEventListener('abort', resolve))]);
    }
    return vector?.some(Boolean) ? vector : undefined;
  }

  private embedding(owner: Owner, copy: Copy): Promise<void> {
    return (copy.embedding ??= this.inBackground(this.embed(owner, copy)).finally(
      () => (copy.embedding = undefined),
    ));
  }

  private async embed(owner: Owner, { index }: Copy): Promise<void> {
    const embedder = this.options.embedder();
    const waiting = [...index.unembedded.values()];
    const options = {
      kind: 'skill',
      background: waiting.length > EMBEDDED_AT_ONCE,
      signal: this.closed.signal,
    } as const;
    while (embedder && waiting.length > 0) {
      const facts = waiting
        .splice(0, EMBEDDED_AT_ONCE)
        .map((fact) => ({ id: fact.id, passages: passagesOf(fact) }));
      const vectors = await embedder.embed(
        facts.flatMap(({ passages }) => passages),
        options,
      );
      const rows = facts.map(({ id, passages }) => [
        embedder.model,
        encodeVectors(vectors.splice(0, passages.length)),
        id,
      ]);
      await this.options.store.updateEach(owner, 'embedder = ?, vectors = ?', rows);
      if (!(await this.copyOf(owner))) return;
    }
  }

  private inBackground(work: Promise<void>): Promise<void> {
    const write = work
      .catch((error: unknown) => void (this.closed.signal.aborted || this.options.onFailure(error)))
      .finally(() => this.writes.delete(write));
    this.writes.add(write);
    return write;
  }
}

function nameOf({ team, user }: Owner): string {
  return JSON.stringify([team, user]);
}
