import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';

export interface AddOptions {
  /** Drops the job if one with the same key was added this recently, by any process. */
  throttle?: { key: string; ms: number };
}

/** Jobs of one proto message. A job may run twice, so its handler must be safe to repeat. */
export interface JobQueue<Job extends DescMessage> {
  /** Resolves once the job is in safe hands: stored in Redis, or run to its end in this process. */
  add(job: MessageInitShape<Job>, options?: AddOptions): Promise<void>;
  /** Makes this process a worker. A job whose handler throws is logged, and in Redis tried again. */
  work(handle: (job: MessageShape<Job>) => Promise<void>): void;
  /** How many jobs wait for a worker, or for another try. */
  depth(): Promise<number>;
  /** Waits for the jobs that are running here. */
  close(): Promise<void>;
}
