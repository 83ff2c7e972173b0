import { LRUCache } from 'lru-cache';
import type { RouteRequest } from './types.js';

/** Each takes a byte for every skill. */
const MOST_AUDIENCES = 128;
const ROOM_TO_GROW = 1.25;
const [UNKNOWN, VISIBLE, HIDDEN] = [0, 1, 2];

/** Who may see which slot. A search asks about hundreds, and asking by id would be its largest cost. */
export class Visibility {
  readonly #entries: ({ id: string } | undefined)[];
  #known: LRUCache<string, Uint8Array> | undefined;

  constructor(entries: ({ id: string } | undefined)[]) {
    this.#entries = entries;
  }

  /** Call it whenever a skill is put. To ask about all again would stall a caller who sees few of many. */
  forget(slot: number): void {
    for (const known of this.#known?.values() ?? []) {
      if (slot < known.length) known[slot] = UNKNOWN;
      else return void (this.#known = undefined);
    }
  }

  /** Good until then. */
  for({ visible, audience }: Pick<RouteRequest, 'visible' | 'audience'>): (slot: number) => boolean {
    if (!visible) return () => true;
    const entries = this.#entries;
    if (audience === undefined) return (slot) => visible(entries[slot]!.id);
    this.#known ??= new LRUCache<string, Uint8Array>({
      max: MOST_AUDIENCES,
      memoMethod: () => new Uint8Array(Math.ceil(entries.length * ROOM_TO_GROW)),
    });
    const known = this.#known.memo(audience);
    return (slot) => {
      if (known[slot] === UNKNOWN) known[slot] = visible(entries[slot]!.id) ? VISIBLE : HIDDEN;
      return known[slot] === VISIBLE;
    };
  }
}
