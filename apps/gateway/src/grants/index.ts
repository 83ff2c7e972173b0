import type { Platform } from '@hermes/platform';
import { GrantService } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';

export async function startGrants(platform: Platform): Promise<Served[]> {
  return [
    served(GrantService, async () => (await import('./grant-service.js')).createGrantService(platform)),
  ];
}
