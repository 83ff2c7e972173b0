import { watch, type FSWatcher } from 'node:fs';
import type { Steps } from './steps.js';

/** The system's watches are few, and shared with all the user's programs. */
const MOST_WATCHED = 20_000;

/** Says whether any of a set of folders may have changed, so that most turns need not list them. */
export class FolderWatch {
  /** A change has been reported. Its reader sets it back. */
  changed = false;
  /** A change could have gone unreported, as some folder was not watched all along. */
  blind = false;
  private readonly watchers = new Map<string, FSWatcher>();

  /** Call it after each look, with every folder that the look depended on. */
  *follow(folders: Set<string>): Steps<void> {
    this.blind = false;
    for (const folder of this.watchers.keys()) {
      if (!folders.has(folder)) this.forget(folder);
      yield;
    }
    for (const folder of folders) {
      yield;
      if (this.watchers.has(folder)) continue;
      // It may have changed between the look and now.
      this.blind = true;
      if (this.watchers.size >= MOST_WATCHED) return;
      const changed = (): void => void (this.changed = true);
      try {
        // A watcher dies silently with its folder, so one that saw a name come or go is made anew.
        const watcher = watch(folder, { persistent: false }, (event) => {
          changed();
          if (event === 'rename') this.forget(folder);
        });
        this.watchers.set(folder, watcher.on('error', changed));
      } catch {
        // Out of watches, or the folder is gone: it stays blind.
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
