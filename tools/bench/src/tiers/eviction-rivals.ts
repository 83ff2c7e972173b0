import type { Entry } from './eviction-traces.js';

/** A cache of a fixed number of bytes, as a function that serves one request and says whether it was a hit. */
export type Simulated = (entry: Entry) => boolean;

/** Entries in order of arrival, and their total size. */
class Queue {
  bytes = 0;
  private readonly entries = new Set<Entry>();

  get length(): number {
    return this.entries.size;
  }

  get oldest(): Entry | undefined {
    return this.entries.values().next().value;
  }

  has(entry: Entry): boolean {
    return this.entries.has(entry);
  }

  push(entry: Entry): void {
    this.entries.add(entry);
    this.bytes += entry.bytes;
  }

  remove(entry: Entry): boolean {
    const found = this.entries.delete(entry);
    if (found) this.bytes -= entry.bytes;
    return found;
  }

  shift(): Entry {
    const { oldest } = this;
    if (!oldest) throw new Error('An entry is larger than the cache.');
    this.remove(oldest);
    return oldest;
  }
}

/**
 * S3-FIFO (Yang and others, 2023): newcomers wait in a queue of a tenth of the bytes, and move to the main one
 * if used again, there or while a ghost queue remembers them. Main gives an entry a lap for each use, up to three.
 */
export function s3Fifo(capacity: number): Simulated {
  const [small, main, ghosts] = [new Queue(), new Queue(), new Queue()];
  const uses = new Map<Entry, number>();

  function evictStep(): void {
    const fromSmall = small.bytes >= capacity * 0.1 || main.length === 0;
    const entry = (fromSmall ? small : main).shift();
    const count = uses.get(entry) ?? 0;
    if (count > 0) {
      uses.set(entry, fromSmall ? 0 : count - 1);
      main.push(entry);
    } else if (fromSmall) {
      ghosts.push(entry);
      while (ghosts.bytes > capacity * 0.9) ghosts.shift();
    }
  }

  return (entry) => {
    const hit = small.has(entry) || main.has(entry);
    uses.set(entry, hit ? Math.min((uses.get(entry) ?? 0) + 1, 3) : 0);
    if (hit) return true;
    const queue = ghosts.remove(entry) ? main : small;
    while (small.bytes + main.bytes + entry.bytes > capacity) evictStep();
    queue.push(entry);
    return false;
  };
}

/**
 * W-TinyLFU (Einziger, Friedman and Manes, 2017): an LRU window, then a segmented LRU that an entry joins only
 * by being more frequent than each victim. Counts stop at 15 and halve after ten requests for each entry held.
 * They are exact here, which is the best that its sketch could do.
 */
export function wTinyLfu(capacity: number, windowShare: number): Simulated {
  const [window, probation, guarded] = [new Queue(), new Queue(), new Queue()];
  const counts = new Map<Entry, number>();
  const count = (entry: Entry): number => counts.get(entry) ?? 0;
  const overfull = (): boolean => window.bytes + probation.bytes + guarded.bytes > capacity;
  let sampled = 0;

  function record(entry: Entry): void {
    counts.set(entry, Math.min(count(entry) + 1, 15));
    if (++sampled < 10 * Math.max(16, window.length + probation.length + guarded.length)) return;
    sampled /= 2;
    for (const [counted, value] of counts) {
      if (value > 1) counts.set(counted, value >> 1);
      else counts.delete(counted);
    }
  }

  function admit(candidate: Entry): void {
    probation.push(candidate);
    while (overfull() && probation.has(candidate)) {
      const queue = probation.length > 1 ? probation : guarded;
      if (queue.oldest && count(candidate) > count(queue.oldest)) queue.shift();
      else probation.remove(candidate);
    }
  }

  return (entry) => {
    record(entry);
    if (probation.remove(entry) || guarded.remove(entry)) {
      guarded.push(entry);
      while (guarded.bytes > capacity * (1 - windowShare) * 0.8) probation.push(guarded.shift());
      return true;
    }
    const hit = window.remove(entry);
    window.push(entry);
    while (window.bytes > capacity * windowShare) admit(window.shift());
    while (overfull()) (probation.length > 0 ? probation : guarded).shift();
    return hit;
  };
}

/**
 * GreedyDual-Size-Frequency (Cherkasova, 1998): priority is a clock plus uses × cost ÷ size, and the clock rises
 * to each victim's priority. Of the rivals, only it knows what a load costs.
 */
export function gdsf(capacity: number): Simulated {
  const residents = new Map<Entry, { uses: number; priority: number }>();
  let [clock, held] = [0, 0];
  return (entry) => {
    const uses = (residents.get(entry)?.uses ?? 0) + 1;
    residents.set(entry, { uses, priority: clock + (uses * entry.loadMs) / entry.bytes });
    if (uses > 1) return true;
    for (held += entry.bytes; held > capacity;) {
      const [victim, { priority }] = [...residents].reduce((a, b) => (b[1].priority < a[1].priority ? b : a));
      residents.delete(victim);
      held -= victim.bytes;
      clock = priority;
    }
    return false;
  };
}
