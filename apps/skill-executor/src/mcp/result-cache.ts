import { randomUUID } from 'node:crypto';
import type { Caller, ExecuteRequest } from '@hermes/proto';
import { hashOf } from '@hermes/skill-format';
import type { Cache } from '@hermes/tiers';
import type { ToolServer } from './tool-server.js';

/** Where one caller's result of one call is kept. */
export interface Slot {
  kept: string | undefined;
  keep(json: string): Promise<void>;
}

/**
 * Results of read-only tools. Every key holds its server's epoch, which a write ends, so that no executor
 * answers from before that write. A cache that fails is a cache that misses.
 */
export class ResultCache {
  constructor(private readonly cache: Cache | undefined) {}

  async slot(server: ToolServer, request: ExecuteRequest, { team, user }: Caller): Promise<Slot | undefined> {
    const { cache } = this;
    const ttlSeconds = server.settings.cache_seconds;
    if (!cache || ttlSeconds === 0) return undefined;
    try {
      let epoch = await cache.get(epochKey(server));
      if (!epoch) await cache.set(epochKey(server), (epoch = Buffer.from(randomUUID())));
      const call = [Buffer.from(epoch).toString(), team, user, request.skill?.hash, request.argumentsJson];
      const key = `mcp:1:result:${hashOf(JSON.stringify(call))}`;
      const kept = await cache.get(key);
      return {
        kept: kept && Buffer.from(kept).toString(),
        keep: async (json) => void (await cache.set(key, Buffer.from(json), { ttlSeconds }).catch(() => {})),
      };
    } catch {
      return undefined;
    }
  }

  async forget(server: ToolServer): Promise<void> {
    if (server.settings.cache_seconds > 0) await this.cache?.delete(epochKey(server)).catch(() => {});
  }
}

function epochKey({ fingerprint }: ToolServer): string {
  return `mcp:1:epoch:${fingerprint}`;
}
