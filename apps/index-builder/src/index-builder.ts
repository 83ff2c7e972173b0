import { HermesError } from '@hermes/errors';
import type { IndexJob } from '@hermes/proto';
import { INDEX_JOB_FORMAT, type IndexQueue } from '@hermes/skill-index';
import { skillsAt, TEAMS } from '@hermes/skill-store';
import { findStaleRows, updateRows, type Parts } from './rows.js';
import { findChangedSources, takeWhenSettled } from './sources.js';

interface IndexBuilderOptions extends Parts {
  queue: IndexQueue;
  /** How often a started builder looks for changes that nobody announced. Default 4000. */
  reconcileMs?: number;
  /** How long a source folder must stay unchanged before it is taken. Default 3000. */
  settleMs?: number;
}

/** The pause between listings of every record grows with the store, so their load on it does not. */
const LISTING_PAUSE_MS_PER_SKILL = 6;
/** One copy of a folder sends many notifications; those this close together become one job. */
const GATHER_MS = 100;

/** Takes jobs from the queue at once. Any number of builders may share a store, an index and a queue. */
export class IndexBuilder {
  private readonly closing = new AbortController();
  private building?: Promise<string>;
  private patrolling = false;
  private failing = false;
  private readonly notified: string[] = [];
  private timer?: NodeJS.Timeout;
  private gathering?: NodeJS.Timeout;
  private unwatch?: () => void;

  constructor(private readonly options: IndexBuilderOptions) {
    options.queue.work((job) => this.handle(job));
  }

  /** Brings the whole index up to date, here and now. If nothing has changed, it only lists. */
  async reconcile(): Promise<void> {
    // A pass that is under way may have listed the store before the caller's change.
    await this.building?.catch(() => {});
    await this.takeSources(await this.reconcileRecords(), await this.options.index.stamps());
  }

  /** From now on, reconciles on a timer and follows the store's notifications. */
  start(): void {
    if (this.timer) return;
    const { queue, store, reconcileMs = 4000 } = this.options;
    // Each builder keeps its own timer, as a schedule in Redis would be wiped with the index.
    const throttle = { key: 'reconcile', ms: Math.ceil(reconcileMs * 0.9) };
    const tick = (): void =>
      void queue
        .add({ formatVersion: INDEX_JOB_FORMAT, reconcile: true }, { throttle })
        .catch((error: unknown) => this.warnOnce(error));
    this.timer = setInterval(tick, reconcileMs).unref();
    tick();
    this.unwatch = store.objects.watch?.(TEAMS, (key) => this.onNotification(key));
  }

  /** Stops waiting and watching. Close the queue next: it waits for the jobs that are running. */
  async close(): Promise<void> {
    this.closing.abort();
    clearInterval(this.timer);
    clearTimeout(this.gathering);
    this.unwatch?.();
  }

  private async handle({ formatVersion, skills, sources, reconcile, listRecords }: IndexJob): Promise<void> {
    if (formatVersion > INDEX_JOB_FORMAT) {
      throw new HermesError('corrupt', 'This job was sent by a newer release. Upgrade the index builders.');
    }
    if (skills.length > 0) await updateRows(this.options, await this.wholeEpoch(), skills);
    if (sources.length > 0) {
      await this.takeSources(await this.wholeEpoch(), await this.options.index.stamps(sources), sources);
    }
    if (listRecords) await this.reconcileRecords();
    if (reconcile && !this.patrolling) await this.patrol();
  }

  /** The periodic reconcile. Its failure is not the job's: the next one is the retry. */
  private async patrol(): Promise<void> {
    this.patrolling = true;
    try {
      const { index, queue } = this.options;
      const epoch = await this.wholeEpoch();
      const stamps = await index.stamps();
      await this.takeSources(epoch, stamps);
      const throttle = { key: 'records', ms: (stamps.size + 1) * LISTING_PAUSE_MS_PER_SKILL };
      await queue.add({ formatVersion: INDEX_JOB_FORMAT, listRecords: true }, { throttle });
      this.failing = false;
    } catch (error) {
      this.warnOnce(error);
    } finally {
      this.patrolling = false;
    }
  }

  /** The epoch of an index that is whole, after building it if it was not. */
  private async wholeEpoch(): Promise<string> {
    const head = await this.options.index.head();
    return head?.whole ? head.epoch : this.reconcileRecords();
  }

  private reconcileRecords(): Promise<string> {
    return (this.building ??= this.build().finally(() => (this.building = undefined)));
  }

  private async build(): Promise<string> {
    const { store, index, logger } = this.options;
    const { epoch, whole } = await index.begin();
    await store.objects.refresh?.();
    const began = performance.now();
    const stale = await findStaleRows(this.options);
    await updateRows(this.options, epoch, stale);
    if (!whole) {
      await index.markWhole(epoch);
      logger.info({ skills: stale.length, ms: Math.round(performance.now() - began) }, 'Built the index');
    }
    return epoch;
  }

  private async takeSources(epoch: string, stamps: Map<string, string>, ids?: string[]): Promise<void> {
    const { store, settleMs = 3000 } = this.options;
    await store.objects.refresh?.();
    const folders = await findChangedSources(store, stamps, ids);
    if (folders.length === 0) return;
    await takeWhenSettled(this.options, folders, { settleMs, signal: this.closing.signal });
    await updateRows(
      this.options,
      epoch,
      folders.map(({ id }) => id),
    );
  }

  private onNotification(key: string): void {
    if (this.notified.push(key) > 1) return;
    this.gathering = setTimeout(() => {
      const changes = skillsAt(this.notified.splice(0));
      if (changes.skills.length + changes.sources.length === 0) return;
      const job = { formatVersion: INDEX_JOB_FORMAT, ...changes };
      this.options.queue.add(job).catch((error: unknown) => this.warnOnce(error));
    }, GATHER_MS);
  }

  private warnOnce(err: unknown): void {
    if (!this.failing && !this.closing.signal.aborted) {
      this.options.logger.warn({ err }, 'The index cannot follow the store for now');
    }
    this.failing = true;
  }
}
