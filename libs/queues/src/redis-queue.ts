import { create, fromJson, toJson, type DescMessage, type JsonValue } from '@bufbuild/protobuf';
import { HermesError, messageOf } from '@hermes/errors';
import type { Logger } from '@hermes/telemetry';
import type { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { connectionsTo } from './connections.js';
import type { JobQueue } from './queue.js';

interface RedisQueueOptions<Job> {
  url: string;
  /** BullMQ keeps the queue under "bull:<name>". It may not hold a colon. */
  name: string;
  schema: Job;
  logger: Logger;
}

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
  const running = new Set<Promise<void>>();
  let producer: Promise<{ queue: Queue<JsonValue>; redis: Redis }> | undefined;
  let worker: Promise<Worker> | undefined;
  // An outage shows in what `add` throws; each try at reconnecting need not be a warning too.
  const note = (err: Error): void => logger.debug({ err }, `Queue ${name} lost Redis`);
  const connections = connectionsTo(url, note);

  async function openProducer(): Promise<{ queue: Queue<JsonValue>; redis: Redis }> {
    const { Queue } = await import('bullmq');
    const redis = await connections.forProducer();
    return { queue: new Queue<JsonValue>(name, { connection: redis }).on('error', note), redis };
  }

  async function openWorker(run: (data: JsonValue) => Promise<void>): Promise<Worker> {
    const { Worker } = await import('bullmq');
    const connection = await connections.forWorker();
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

    async depth() {
      const { queue, redis } = await (producer ??= openProducer());
      if (redis.status !== 'ready') throw new HermesError('unavailable', 'Redis does not answer.');
      return queue.count();
    },

    async close() {
      connections.stopReconnecting();
      const [taker, adder] = await Promise.all([worker, producer]);
      // A gentle close waits without end for a Redis that is down.
      await taker?.close(!connections.allReady());
      await Promise.allSettled(running);
      await adder?.queue.close();
      connections.disconnect();
    },
  };
}
