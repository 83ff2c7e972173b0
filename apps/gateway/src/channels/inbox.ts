import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import type { Channel, Task } from './channel.js';
import { Deliveries, LEASE_MS } from './deliveries.js';
import { runTask } from './run-task.js';

const MAX_RUNNING = 500;
const DRAIN_MS = 5000;
/** The turn is saved, so the same message again resumes it, and repeats no call that had finished. */
const CUT_SHORT = 'The server restarted before it could answer. Send your message again.';

/** One channel's tasks in this gateway. Each is answered once, or its thread is told that it was cut short. */
export class Inbox {
  private readonly deliveries: Deliveries;
  private readonly running = new Map<string, { work: Promise<void>; stop: AbortController }>();
  private readonly timer = setInterval(() => this.tend(), LEASE_MS / 6).unref();
  /** Answered, but not yet recorded as such. They must not be taken for lost. */
  private readonly unrecorded = new Set<string>();
  private tending: Promise<void> | undefined;

  constructor(
    private readonly platform: Platform,
    private readonly channel: Channel,
  ) {
    this.deliveries = new Deliveries(platform.databases, channel.name);
    this.tend();
  }

  /** Resolves once the task may be acknowledged. A source wants that within seconds, so it runs afterwards. */
  async take(task: Task): Promise<void> {
    if (this.running.size >= MAX_RUNNING)
      throw new HermesError('overloaded', 'Too many messages are being answered.');
    if (!(await this.deliveries.claim(task.id, task.thread))) return;
    const stop = new AbortController();
    const work = runTask(this.platform, this.channel, task, stop.signal)
      .finally(() => this.finish(task.id))
      .catch((err: unknown) => this.complain(err))
      .finally(() => this.running.delete(task.id));
    this.running.set(task.id, { work, stop });
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    const reason = new HermesError('unavailable', CUT_SHORT);
    const cut = setTimeout(() => this.running.forEach(({ stop }) => stop.abort(reason)), DRAIN_MS);
    await Promise.all([this.tending, ...Array.from(this.running.values(), ({ work }) => work)]);
    clearTimeout(cut);
  }

  private async finish(id: string): Promise<void> {
    this.unrecorded.add(id);
    await this.deliveries.finish(id);
    this.unrecorded.delete(id);
  }

  private tend(): void {
    this.tending ??= this.renewAndReportLost()
      // An outage of the database shows in every request.
      .catch((err: unknown) => this.platform.logger.debug({ err }, 'Deliveries cannot be tended'))
      .finally(() => (this.tending = undefined));
  }

  private async renewAndReportLost(): Promise<void> {
    for (const id of this.unrecorded) await this.finish(id);
    await this.deliveries.renew([...this.running.keys()]);
    const notice = { text: CUT_SHORT, files: [], approvalIds: [] };
    const tell = (thread: string): Promise<void> =>
      this.channel.answer(thread, notice).catch((err: unknown) => this.complain(err));
    await Promise.all([...new Set(await this.deliveries.takeLost())].map(tell));
  }

  private complain(err: unknown): void {
    this.platform.logger.error({ err }, `An answer did not reach ${this.channel.name}`);
  }
}
