import { LRUCache } from 'lru-cache';
import type { EntryCost, EvictionPolicy } from './eviction/index.js';

/** Something that takes memory: a parsed skill or a started sandbox. */
export interface Resident extends EntryCost {
  /** Its history of use is kept under this, and shared with its like. */
  readonly key: string;
  /** While true it is never evicted. */
  readonly inUse: boolean;
  evict(): Promise<void>;
}

/** A session's expectations fade, as most are about the model call that is under way. */
const RELEVANCE_HALF_LIFE_MS = 5000;
const LIVE_SESSIONS = 2000;

/** Holds residents to a byte budget. It may be over budget only by what is in use. */
export class MemoryTier {
  evictions = 0;
  readonly budgetBytes: number;
  private readonly policy: EvictionPolicy;
  private readonly now: () => number;
  private readonly residents = new Set<Resident>();
  private readonly leaving = new Set<Promise<void>>();
  private readonly expectations = new LRUCache<string, { at: number; chances: Map<string, number> }>({
    max: LIVE_SESSIONS,
  });

  constructor(options: { budgetBytes: number; policy: EvictionPolicy; now?: () => number }) {
    this.budgetBytes = options.budgetBytes;
    this.policy = options.policy;
    this.now = options.now ?? (() => performance.now());
  }

  get bytes(): number {
    let total = 0;
    for (const resident of this.residents) total += resident.bytes;
    return total;
  }

  list(): Resident[] {
    return [...this.residents];
  }

  add(resident: Resident): void {
    this.residents.add(resident);
  }

  /** For a resident that ended by itself. */
  forget(resident: Resident): void {
    this.residents.delete(resident);
  }

  used(resident: Resident): void {
    this.policy.used(resident.key, resident);
  }

  /** Records the chance that a session will soon use each key, in place of what it expected before. */
  expect(session: string, chances: Map<string, number>): void {
    this.expectations.set(session, { at: this.now(), chances });
  }

  /** Whether something not yet needed could come in without pushing out anything worth more. */
  wouldAdmit(key: string, cost: EntryCost): boolean {
    let excess = this.bytes + cost.bytes - this.budgetBytes;
    if (excess <= 0) return true;
    const worthOf = this.valuation();
    const worth = worthOf(key, cost);
    for (const resident of this.residents) {
      if (!resident.inUse && worthOf(resident.key, resident) < worth) excess -= resident.bytes;
    }
    return excess <= 0;
  }

  /** Evicts the least valuable idle residents until there is room for `needed` more bytes. */
  trim(needed = 0): void {
    let excess = this.bytes + needed - this.budgetBytes;
    if (excess <= 0) return;
    const worthOf = this.valuation();
    const idle = [...this.residents].filter((resident) => !resident.inUse);
    const ranked = idle.map((resident) => ({ resident, worth: worthOf(resident.key, resident) }));
    for (const { resident } of ranked.sort((a, b) => a.worth - b.worth)) {
      if (excess <= 0) return;
      excess -= resident.bytes;
      this.evictions++;
      this.evict(resident);
    }
  }

  async close(): Promise<void> {
    for (const resident of this.residents) this.evict(resident);
    await Promise.all(this.leaving);
  }

  private evict(resident: Resident): void {
    this.residents.delete(resident);
    const gone = resident.evict().finally(() => this.leaving.delete(gone));
    this.leaving.add(gone);
  }

  private valuation(): (key: string, cost: EntryCost) => number {
    const relevance = new Map<string, number>();
    for (const { at, chances } of this.expectations.values()) {
      const fading = 2 ** ((at - this.now()) / RELEVANCE_HALF_LIFE_MS);
      if (fading < 0.001) break; // Newest first.
      for (const [key, chance] of chances) relevance.set(key, (relevance.get(key) ?? 0) + chance * fading);
    }
    return (key, cost) => this.policy.worth(key, cost, relevance.get(key));
  }
}
