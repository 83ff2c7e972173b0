import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { LessonRecord, LessonStore, Router } from '@hermes/router';

const POLL_MS = 1000;
const PATIENCE_MS = 250;

export interface FollowerOptions {
  router: Router;
  store: LessonStore;
  /** The process will serve more than one request. */
  stays: boolean;
  /** Reading costs a round trip, and may hang. */
  remote: boolean;
  onLearned: () => void;
  onFailure: (error: unknown) => void;
}

/** Teaches a router the lessons that any planner has stored. */
export class LessonFollower {
  private cursor = 0;
  private reading: Promise<void> = Promise.resolve();
  private nextRead: Promise<void> | undefined;
  private readAt = -Infinity;
  private erasures = 0;
  /** The last read of a local store. Turns that come during it wait for it too. */
  private awaited: Promise<void> | undefined;

  constructor(private readonly options: FollowerOptions) {}

  async add(lessons: LessonRecord[]): Promise<void> {
    this.readAt = -Infinity;
    await Promise.all(lessons.map((lesson) => this.options.store.add(lesson)));
  }

  /** It is read back later like any other, which puts it in the order that all planners see. */
  addInPassing(lesson: LessonRecord, { atOnce }: { atOnce: boolean }): Promise<void> {
    if (atOnce) this.options.router.learn(lesson);
    return this.options.store.add(lesson, { unhurried: true });
  }

  /**
   * A process that stays reads once a second at most, and after its own feedback or erasure. A turn waits for a
   * remote store only briefly, and only then or at first.
   */
  async catchUp({ complete }: { complete: boolean }): Promise<void> {
    const { store, stays, remote } = this.options;
    const stale = this.readAt === -Infinity || this.erasures !== store.erasures;
    if (complete || !stays) return this.read();
    if (!stale && performance.now() - this.readAt < POLL_MS) return this.awaited;
    if (!remote) return (this.awaited = this.read());
    if (stale) await Promise.race([this.read(), sleep(PATIENCE_MS, 0, { ref: false })]);
    else void this.read();
  }

  close(): Promise<void> {
    return this.reading;
  }

  /** Callers that come during a read share the next. */
  private read(): Promise<void> {
    this.readAt = performance.now();
    this.erasures = this.options.store.erasures;
    return (this.nextRead ??= this.reading =
      this.reading.then(() => {
        this.nextRead = undefined;
        return this.readToEnd().catch(this.options.onFailure);
      }));
  }

  private async readToEnd(): Promise<void> {
    const { router, store, onLearned } = this.options;
    for (;;) {
      const { lessons, cursor } = await store.after(this.cursor);
      if (lessons.length === 0) return;
      for (const lesson of lessons) {
        if (lesson.user || lesson.query) router.learn(lesson);
        else router.unlearn(lesson.team);
      }
      this.cursor = cursor;
      onLearned();
      await setImmediate();
    }
  }
}
