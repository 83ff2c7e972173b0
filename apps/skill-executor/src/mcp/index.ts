import type { Platform } from '@hermes/platform';
import { ExecutorService } from '@hermes/proto';
import { served, type Served, type Service } from '@hermes/rpc';
import type { MemoryTier } from '@hermes/tiers';

export async function startMcp(
  _platform: Platform,
  _memory: MemoryTier,
  executor: Service<typeof ExecutorService>,
): Promise<Served[]> {
  return [served(ExecutorService, executor)];
}
