import { once } from 'node:events';
import { create, fromJson, toJson, type DescMessage, type JsonValue } from '@bufbuild/protobuf';
import { HermesError, messageOf } from '@hermes/errors';
import type { Logger } from '@hermes/telemetry';
import type { Queue, Worker } from 'bullmq';
import type { Redis, RedisOptions } from 'ioredis';
import type { JobQueue } from './queue.js';

export interface RedisQueueOptions<Job> {
  url: string;
  /** BullMQ keeps the queue under "bull:<name>". It may not hold a colon. */
  name: string;
  schema: Job;
  logger: Logger;
}

const TIMEOUT_MS = 3000;
const CONCURRENCY = 32;
const JOB_OPTIONS = {
  attempts: 5,
  backoff: { type: 'exponential', delay: 500 },
  removeOnComplete: true,
  removeOnFail: 100,
};

/** A BullMQ queue. It connects on first use; while Redis is down, `add` fails at once and a worker waits. */
export function openRedisQueue<Job extends DescMessage>(options: RedisQueueOptions<Job>): JobQueue<Job> {
  const { url, name, schema, logger } = options;
  const connections: Redis[] = [];
  const running = new Set<Promise<void>>();
  let producer: Promise<{ queue: Queue<JsonValue>; redis: Redis }> | undefined;
  let worker: Promise<Worker> | undefined;
  let closed = false;
  // An outage shows in what `add` throws; each try at reconnecting need not be a warning too.
  const note = (err: Error): void => logger.debug({ err }, `Queue ${name} lost Redis`);

  async function connect(extra: Pick<RedisOptions, 'maxRetriesPerRequest'> & object): Promise<Redis> {
    const { Redis } = (await import('ioredis')).default;
    // BullMQ's own copies of a connection inherit this, and would otherwise reconnect for ever after a close.
    const retryStrategy = (attempt: number): number | null => (closed ? null : Math.min(attempt * 100, 1000));
    const redis = new Redis(url, { retryStrategy, disconnectTimeout: 0, ...extra }).on('error', note);
    connections.push(redis);
    return redis;
  }

  async function openProducer(): Promise<{ queue: Queue<JsonValue>; redis: Redis }> {
    const failFast = { maxRetriesPerRequest: 0, enableOfflineQueue: false, commandTimeout: TIMEOUT_MS };
    const { Queue } = await import('bullmq');
    const redis = await connect(failFast);
    await once(redis, 'ready', { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {});
    return { queue: new Queue<JsonValue>(name, { connection: redis }).on('error', note), redis };
  }

  async function openWorker(run: (data: JsonValue) => Promise<void>): Promise<Worker> {
    const { Worker } = await import('bullmq');
    const connection = await connect({ maxRetriesPerRequest: null });
    return new Worker<JsonValue>(name, (job) => run(job.data), { connection, concurrency: CONCURRENCY })
      .on('error', note)
      .on('failed', (_job, err) => logger.warn({ err }, `${schema.name} failed`));
  }

  return {
    async add(job, { throttle } = {}) {
      const { queue, redis } = await (producer ??= openProducer());
      try {
        // BullMQ would wait without end for a first connection.
        if (redis.status !== 'ready') throw new Error('Redis does not answer');
        const deduplication = throttle && { id: throttle.key, ttl: throttle.ms };
        await queue.add(schema.name, toJson(schema, create(schema, job)), { ...JOB_OPTIONS, deduplication });
      } catch (cause) {
        throw new HermesError('unavailable', `The queue ${name} cannot be used: ${messageOf(cause)}`, {
          cause,
        });
      }
    },

    work(handle) {
      worker ??= openWorker((data) => {
        const run = handle(fromJson(schema, data, { ignoreUnknownFields: true }));
        running.add(run);
        return run.finally(() => running.delete(run));
      });
    },

    async close() {
      closed = true;
      const [taker, adder] = await Promise.all([worker, producer]);
      // A gentle close waits without end for a Redis that is down.
      await taker?.close(connections.some((redis) => redis.status !== 'ready'));
      await Promise.allSettled(running);
      await adder?.queue.close();
      for (const redis of connections) redis.disconnect();
    },
  };
}
