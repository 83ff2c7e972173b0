import type { Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';

export async function startBatches(_parts: Parts): Promise<Served[]> {
  return [];
}
