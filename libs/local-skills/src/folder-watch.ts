import { watch, type FSWatcher } from 'node:fs';

/** Network file systems report nothing, so a look is due this often anyway. */
const LOOK_EVERY_MS = 10_000;

/** Says whether any of a set of folders may have changed, so that most turns need not list them. */
export class FolderWatch {
  private readonly watchers = new Map<string, FSWatcher>();
  private trustedUntil = 0;

  get stale(): boolean {
    return performance.now() >= this.trustedUntil;
  }

  /** Call it after each look, with every folder that the look depended on. */
  follow(folders: Set<string>): void {
    this.trustedUntil = performance.now() + LOOK_EVERY_MS;
    for (const folder of this.watchers.keys()) if (!folders.has(folder)) this.forget(folder);
    for (const folder of folders) {
      if (this.watchers.has(folder)) continue;
      // It may have changed between the look and now.
      this.trustedUntil = 0;
      const changed = (): void => {
        this.trustedUntil = 0;
      };
      try {
        // A watcher dies silently with its folder, so one that saw a name come or go is made anew.
        const watcher = watch(folder, { persistent: false }, (event) => {
          changed();
          if (event === 'rename') this.forget(folder);
        });
        this.watchers.set(folder, watcher.on('error', changed));
      } catch {
        // Out of watches, or the folder is gone: every turn looks for itself.
      }
    }
  }

  close(): void {
    for (const folder of this.watchers.keys()) this.forget(folder);
  }

  private forget(folder: string): void {
    this.watchers.get(folder)?.close();
    this.watchers.delete(folder);
  }
}
