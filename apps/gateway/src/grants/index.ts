import type { Served } from '@hermes/rpc';
import type { Platform } from '@hermes/platform';

export async function startGrants(_platform: Platform): Promise<Served[]> {
  return [];
}
