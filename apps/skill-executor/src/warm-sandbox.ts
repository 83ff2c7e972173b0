import type { HostProcess } from '@hermes/sandbox';
import type { Resident } from '@hermes/tiers';
import type { Enclosure } from './enclosure.js';

/** Measuring costs about as much as a warm call, so a busy sandbox is not measured after every one. */
const MEASURE_EVERY_MS = 1000;
const MEASURED_FIRST_CALLS = 2;

/** A started handler, for one version of one skill. */
export class WarmSandbox implements Resident {
  bytes = 0;
  inUse = true;
  /** Set by its first call, for life. */
  owner: string | undefined;
  calls = 0;
  /** Of the saved state that it holds. Unset until that has been looked for. */
  stateRevision: number | undefined;
  private measuredAt = 0;
  private due: NodeJS.Timeout | undefined;

  constructor(
    readonly key: string,
    readonly host: HostProcess,
    readonly enclosure: Enclosure,
    readonly accessKey: string,
    readonly loadMs: number,
    readonly evict: () => Promise<void>,
  ) {}

  async measure(): Promise<void> {
    this.measuredAt = performance.now();
    this.bytes = await this.host.memoryBytes();
  }

  /** Measures it again soon, and then calls `done`. */
  remeasure(done: () => void): void {
    const wait =
      this.calls <= MEASURED_FIRST_CALLS ? 0 : this.measuredAt + MEASURE_EVERY_MS - performance.now();
    this.due ??= setTimeout(
      () => {
        this.due = undefined;
        if (this.host.alive) void this.measure().then(done);
      },
      Math.max(wait, 0),
    ).unref();
  }
}
