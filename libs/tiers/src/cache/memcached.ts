import { createHash } from 'node:crypto';
import { chargeFor, type Cache, type CacheLimits } from './cache.js';
import { seal, unseal } from './envelope.js';
import { connectToMemcached } from './memcached-connection.js';

/** Under the default item limit of 1 MiB, which counts the key and the server's own header too. */
const PART_BYTES = 1000 * 1000;
/** The first part opens with the number of parts. */
const COUNT_BYTES = 2;
/** The server takes any longer TTL for a date. */
const MAX_TTL_SECONDS = 30 * 24 * 3600;

/**
 * The total is bounded by the server's own memory limit (`memcached -m`), at which it evicts by itself.
 * It cannot list or total our entries, so `maxBytes` bounds only the size of one.
 *
 * A large entry is split over several items. If one is evicted, or two writers' parts mix, the checksum
 * fails and the entry is a miss.
 */
export async function openMemcached(options: CacheLimits & { url: string }): Promise<Cache> {
  const connection = await connectToMemcached(options.url);

  const getPart = async (key: string, part: number): Promise<Buffer | null> =>
    (await connection.send((client) => client.get(itemKey(key, part)))).value;

  /** Without its first part an entry cannot be read; the server reclaims the others in time. */
  const remove = async (key: string): Promise<void> =>
    void (await connection.send((client) => client.delete(itemKey(key, 0))));

  return {
    async get(key) {
      const first = await getPart(key, 0);
      if (!first) return undefined;
      const count = first.length < COUNT_BYTES ? 0 : first.readUInt16BE();
      const parts = [first.subarray(COUNT_BYTES)];
      while (parts.length < count) {
        const part = await getPart(key, parts.length);
        if (!part) break;
        parts.push(part);
      }
      const bytes = unseal(key, Buffer.concat(parts));
      if (!bytes) await remove(key);
      return bytes;
    },
    async set(key, bytes, { ttlSeconds = options.ttlSeconds } = {}) {
      const stored = Buffer.concat([Buffer.alloc(COUNT_BYTES), seal(key, bytes)]);
      if (chargeFor(key, stored) > options.maxBytes || ttlSeconds <= 0) {
        await remove(key);
        return false;
      }
      const count = Math.ceil(stored.length / PART_BYTES);
      stored.writeUInt16BE(count);
      const expires = Math.min(Math.ceil(ttlSeconds), MAX_TTL_SECONDS);
      // The first part goes last, so a reader that finds it finds the rest.
      for (let part = count - 1; part >= 0; part--) {
        const value = stored.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
        const kept = await connection.send((client) =>
          client.set(itemKey(key, part), value, { expires }).catch(falseIfNoRoom),
        );
        if (!kept) {
          await remove(key);
          return false;
        }
      }
      return true;
    },
    delete: remove,
    close: async () => connection.close(),
  };
}

/** Hashed, as the server takes no key over 250 bytes. */
export function itemKey(key: string, part: number): string {
  return `hermes:cache:${createHash('sha256').update(key).digest('base64url')}:${part}`;
}

/** A server with a smaller item limit (`-I`), or one told not to evict (`-M`), is up but has no room. */
function falseIfNoRoom(error: Error): false {
  if (/too large|out of memory/i.test(error.message)) return false;
  throw error;
}
