import { setTimeout as sleep } from 'node:timers/promises';
import type { FrontDoor } from './front-door.js';
import type { Result } from './verdict.js';
import type { Item } from './workload.js';

const STUCK_MS = 120_000;

interface Progress {
  status: string;
  counts: Record<'succeeded' | 'failed' | 'unknown' | 'cancelled', number>;
}

/** A batch, as its owner sees it over HTTP. */
export class WatchedBatch {
  private constructor(
    private readonly door: FrontDoor,
    private readonly path: string,
  ) {}

  static async submit(door: FrontDoor, items: Item[]): Promise<WatchedBatch> {
    const body = items.map(({ line }) => JSON.stringify(line)).join('\n');
    const { id } = JSON.parse(await door.send('/v1/batches', { body })) as { id: string };
    return new WatchedBatch(door, `/v1/batches/${id}`);
  }

  async progress(): Promise<Progress> {
    return JSON.parse(await this.door.read(this.path)) as Progress;
  }

  async results(status?: string): Promise<Result[]> {
    const text = await this.door.read(`${this.path}/results${status ? `?status=${status}` : ''}`);
    return text
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line) as Result);
  }

  async cancel(): Promise<void> {
    await this.door.send(`${this.path}/cancel`, { body: '' });
  }

  /** Waits until it ends, or has long made no headway. */
  async lastResults(): Promise<Result[]> {
    for (let [last, changed] = [0, Date.now()]; Date.now() - changed < STUCK_MS; await sleep(500)) {
      const { status, counts } = await this.progress();
      if (status === 'completed' || status === 'cancelled') break;
      const done = counts.succeeded + counts.failed + counts.unknown + counts.cancelled;
      if (done > last) [last, changed] = [done, Date.now()];
    }
    return this.results();
  }
}
