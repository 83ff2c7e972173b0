import type { Redis } from 'ioredis';
import { fromBytes, toBytes, type VectorStore } from './vector-store.js';

/** One Redis hash for each model. The connection is the caller's, and stays open. */
export class RedisVectorStore implements VectorStore {
  readonly #redis: Redis;
  readonly #prefix: string;

  constructor(redis: Redis, prefix = 'hermes:vectors') {
    this.#redis = redis;
    this.#prefix = prefix;
  }

  async get(model: string, hashes: string[]): Promise<Map<string, Float32Array>> {
    const vectors = new Map<string, Float32Array>();
    if (hashes.length === 0) return vectors;
    (await this.#redis.hmgetBuffer(this.#key(model), ...hashes)).forEach((bytes, at) => {
      if (bytes) vectors.set(hashes[at]!, fromBytes(bytes));
    });
    return vectors;
  }

  async missing(model: string, hashes: string[]): Promise<string[]> {
    const stored = await Promise.all(hashes.map((hash) => this.#redis.hexists(this.#key(model), hash)));
    return hashes.filter((_, at) => !stored[at]);
  }

  async put(model: string, vectors: Map<string, Float32Array>): Promise<void> {
    if (vectors.size === 0) return;
    await this.#redis.hset(
      this.#key(model),
      new Map([...vectors].map(([hash, vector]) => [hash, toBytes(vector)])),
    );
  }

  async delete(model: string, hashes: string[]): Promise<void> {
    if (hashes.length > 0) await this.#redis.hdel(this.#key(model), ...hashes);
  }

  async close(): Promise<void> {}

  #key(model: string): string {
    return `${this.#prefix}:v1:${model}`;
  }
}
