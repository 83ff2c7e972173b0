import { IndexJobSchema } from '@hermes/proto';
import { openLocalQueue, openRedisQueue, type JobQueue } from '@hermes/queues';
import type { Logger } from '@hermes/telemetry';

/** How gateways reach the index builders. */
export type IndexQueue = JobQueue<typeof IndexJobSchema>;

export const INDEX_JOB_FORMAT = 1;

/**
 * With the options of a Redis index, the BullMQ queue of that index's builders: two indexes in one Redis
 * never take each other's jobs. Without them, a queue whose builder must be in this process.
 */
export function openIndexQueue(options: {
  redis?: { url: string; key: string };
  logger: Logger;
}): IndexQueue {
  const { redis, logger } = options;
  if (!redis) return openLocalQueue({ schema: IndexJobSchema, logger });
  const name = `${redis.key.replaceAll(':', '-')}-index`;
  return openRedisQueue({ url: redis.url, name, schema: IndexJobSchema, logger });
}
