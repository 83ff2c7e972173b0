import { setImmediate } from 'node:timers/promises';
import { metricsOf } from '@hermes/metrics';
import { shared, type Platform } from '@hermes/platform';
import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/catalog.js';
import { RUNTIME } from '../parts.js';

const MOST_TEAMS = 10_000;
const FRESH_MS = 600_000;

/** Turns, as far as their saving goes. */
export interface Spending {
  /** The prompts that would have held every skill: one for each model call, and at least one a turn. */
  prompts: number;
  skillTokens: number;
}

/** Tokens saved, as `explainTurn` reckons them. Measuring a catalog takes long, so it is done for a scrape and never in a turn. */
class Savings {
  private readonly uncounted = new LRUCache<string, Spending>({ max: MOST_TEAMS });
  private readonly sizes = new LRUCache<string, number>({ max: MOST_TEAMS, ttl: FRESH_MS });

  constructor(private readonly platform: Platform) {}

  note(team: string, { prompts, skillTokens }: Spending): void {
    const sum = this.uncounted.get(team) ?? { prompts: 0, skillTokens: 0 };
    this.uncounted.set(team, { prompts: sum.prompts + prompts, skillTokens: sum.skillTokens + skillTokens });
  }

  /** Adds the turns since the last time to the metric. */
  async count(catalog: Catalog): Promise<void> {
    const teams = [...this.uncounted.entries()] as [string, Spending][];
    this.uncounted.clear();
    metricsOf(this.platform).add('saved_tokens_total', { in: 'turns' }, await this.of(catalog, teams));
  }

  async of(catalog: Catalog, spending: [team: string, Spending][]): Promise<number> {
    let saved = 0;
    for (const [team, { prompts, skillTokens }] of spending) {
      let size = this.sizes.get(team);
      if (size === undefined) {
        await setImmediate();
        size = catalog.size.measure([...catalog.offered({ ...RUNTIME, team })]).tokens;
        this.sizes.set(team, size);
      }
      saved += size * prompts - skillTokens;
    }
    return Math.max(0, saved);
  }
}

export const savingsOf = shared((platform) => new Savings(platform));
