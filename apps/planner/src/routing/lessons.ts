import { setTimeout as sleep } from 'node:timers/promises';
import type { LessonRecord, LessonStore, Router } from '@hermes/router';

const POLL_MS = 1000;
const PATIENCE_MS = 250;

export interface FollowerOptions {
  router: Router;
  store: LessonStore;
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

  constructor(private readonly options: FollowerOptions) {}

  async add(lessons: LessonRecord[]): Promise<void> {
    this.readAt = -Infinity;
    await Promise.all(lessons.map((lesson) => this.options.store.add(lesson)));
  }

  /** A turn waits for a remote store only briefly, and only at first or after a lesson of this planner's. */
  async catchUp({ complete }: { complete: boolean }): Promise<void> {
    if (complete || !this.options.remote) return this.read();
    if (this.readAt === -Infinity) await Promise.race([this.read(), sleep(PATIENCE_MS, 0, { ref: false })]);
    else if (performance.now() - this.readAt > POLL_MS) void this.read();
  }

  close(): Promise<void> {
    return this.reading;
  }

  /** Callers that come during a read share the next. */
  private read(): Promise<void> {
    this.readAt = performance.now();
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
    }
  }
}
