/** What it takes to hold an entry, and to get it back. */
export interface EntryCost {
  bytes: number;
  loadMs: number;
}

/** Ranks entries for a tier that holds them. It keeps a bounded history of uses, and never the entries. */
export interface EvictionPolicy {
  /** Records a real use, hit or miss. Prewarming is not one. */
  used(key: string, cost: EntryCost): void;
  /**
   * The resident with the lowest worth goes first. Never negative, changes nothing, and answers for any key,
   * resident or not. Worths compare only with others read since the last `used`. `chance` is how likely
   * live sessions make it that the key is needed at once.
   */
  worth(key: string, cost: EntryCost, chance?: number): number;
}

/** How many keys a policy remembers: the most recently used, far more than a tier holds. */
export const HISTORY_KEYS = 20_000;
