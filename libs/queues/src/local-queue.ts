import { create, type DescMessage, type MessageShape } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import type { Logger } from '@hermes/telemetry';
import type { JobQueue } from './queue.js';

/** Runs each job as it is added, so a one-shot command's work is done when it returns. Nothing is stored. */
export function openLocalQueue<Job extends DescMessage>(options: {
  schema: Job;
  logger: Logger;
}): JobQueue<Job> {
  const running = new Set<Promise<void>>();
  const quietUntil = new Map<string, number>();
  let handler: ((job: MessageShape<Job>) => Promise<void>) | undefined;
  return {
    async add(job, { throttle } = {}) {
      if (!handler) throw new HermesError('unavailable', `No worker here takes a ${options.schema.name}.`);
      if (throttle) {
        if (performance.now() < (quietUntil.get(throttle.key) ?? 0)) return;
        quietUntil.set(throttle.key, performance.now() + throttle.ms);
      }
      const run = handler(create(options.schema, job)).catch((err: unknown) =>
        options.logger.warn({ err }, `${options.schema.name} failed`),
      );
      running.add(run);
      await run;
      running.delete(run);
    },
    work(handle) {
      handler = handle;
    },
    depth: async () => 0,
    async close() {
      handler = undefined;
      await Promise.all(running);
    },
  };
}
