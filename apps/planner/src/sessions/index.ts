import type { Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';

export async function startSessions(_parts: Parts): Promise<Served[]> {
  return [];
}
