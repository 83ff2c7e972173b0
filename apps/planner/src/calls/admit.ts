import { HermesError } from '@hermes/errors';
import { keysOf } from '@hermes/keys';
import { shared } from '@hermes/platform';
import { quotasOf } from '@hermes/policy';
import type { Caller } from '@hermes/proto';
import { LRUCache } from 'lru-cache';
import type { Parts } from '../parts.js';

const FRESH_MS = 1000;

const revokedOf = shared(
  (platform) =>
    new LRUCache<'ids', Set<string>>({
      max: 1,
      ttl: FRESH_MS,
      fetchMethod: async () =>
        new Set((await keysOf(platform).list()).filter(({ revokedAt }) => revokedAt).map(({ id }) => id)),
    }),
);

/** For work that runs long after the gateway let its caller in: the key must still be good, and have tokens left. */
export async function admitItem(
  { platform }: Parts,
  caller: Caller,
  { usesModel = true } = {},
): Promise<void> {
  if (caller.keyId && (await revokedOf(platform).fetch('ids'))?.has(caller.keyId))
    throw new HermesError('unauthenticated', 'The API key that asked for this has been revoked.');
  if (usesModel) await quotasOf(platform).checkTokens(caller);
}
