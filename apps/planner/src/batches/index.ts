import { BatchService } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';
import { createBatchService } from './service.js';
import { startWorker } from './worker.js';

export async function startBatches(parts: Parts): Promise<Served[]> {
  const { platform } = parts;
  const worker = platform.own(platform.stays ? await startWorker(parts) : undefined);
  return [
    served(
      BatchService,
      createBatchService(parts, () => worker?.wake()),
    ),
  ];
}
