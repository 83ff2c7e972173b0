import { setImmediate, setTimeout } from 'node:timers/promises';
import { FolderWatch } from './folder-watch.js';
import { atOnce, inSlices, type Steps } from './steps.js';

/** Network file systems report nothing, so a look is due this often anyway. */
const LOOK_EVERY_MS = 10_000;
/** Past either size, looking costs more than a request should pay. */
const LARGE = { folders: 500, skills: 5000 };
/** Looks at a large tree that nothing called for take at most one part in this many of the time. */
const REST = 20;
/** How long after a look at a large tree began requests stop waiting for it. */
const PATIENCE_MS = 2000;

/** Lists the paths again, and returns the folders that it depended on and how many skills there are. */
export type Look = () => Steps<{ folders: Set<string>; skills: number }>;

/** Decides when a process that stays looks at its local paths again, and whether a request waits for that. */
export class Looks {
  private readonly watch = new FolderWatch();
  private readonly closing = new AbortController();
  private running: { done: Promise<void>; patience: Promise<void> | undefined } | undefined;
  private large = false;
  private dueAt = 0;

  constructor(
    private readonly look: Look,
    private readonly onError: (error: unknown) => void,
  ) {}

  first(): void {
    atOnce(this.steps());
    // Something may have changed before its folder was watched.
    if (this.large) this.dueAt = performance.now() + LOOK_EVERY_MS;
    else if (this.watch.blind) atOnce(this.steps());
  }

  /** Afterwards every change made before it is known, unless the tree is large, the look takes long and it is not `patient`. */
  async catchUp(patient: boolean): Promise<void> {
    // Only after the second has the event loop polled, and so heard of a change made just before.
    await setImmediate();
    await setImmediate();
    // One that is under way may have passed the folder that changed.
    if (this.running) await this.wait(patient);
    if (!this.running && (this.watch.changed || performance.now() >= this.dueAt)) this.begin();
    await this.wait(patient);
  }

  close(): void {
    this.closing.abort();
    this.watch.close();
  }

  private begin(): void {
    if (this.closing.signal.aborted) return;
    const patience = this.watch.changed ? setTimeout(PATIENCE_MS, undefined, { ref: false }) : undefined;
    const done = inSlices(this.steps(), this.closing.signal)
      .catch(this.onError)
      .finally(() => (this.running = undefined));
    this.running = { done, patience };
  }

  private wait(patient: boolean): Promise<void> | undefined {
    const { done, patience } = this.running ?? {};
    return this.large && !patient ? patience && Promise.race([done, patience]) : done;
  }

  private *steps(): Steps<void> {
    const began = performance.now();
    this.watch.changed = false;
    const { folders, skills } = yield* this.look();
    yield* this.watch.follow(folders);
    const now = performance.now();
    this.large = folders.size > LARGE.folders || skills > LARGE.skills;
    // Reading a large catalog takes long, but seeing that it has not changed does not.
    const rest = folders.size > LARGE.folders ? REST * (now - began) : 0;
    this.dueAt = now + Math.max(rest, this.watch.blind ? 0 : LOOK_EVERY_MS);
  }
}
