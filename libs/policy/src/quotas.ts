import { HermesError } from '@hermes/errors';
import { redisOf, shared, type Platform } from '@hermes/platform';
import type { Caller } from '@hermes/proto';
import { Counters } from './counters.js';

const UNITS = {
  requests_per_minute: { seconds: 60, words: 'requests a minute', own: 'requestsPerMinute' },
  tokens_per_day: { seconds: 86_400, words: 'model tokens a day', own: 'tokensPerDay' },
} as const;

type Unit = keyof typeof UNITS;

interface Limit {
  counter: string;
  most: number;
  holder: string;
}

/** Rate limits and token quotas, by key and by team. A window begins with its first use. */
class Quotas {
  private readonly counters: Counters;

  constructor(private readonly platform: Platform) {
    this.counters = new Counters(
      redisOf(platform),
      `${platform.config.redis.prefix}:limit:`,
      platform.logger,
    );
  }

  /** The key is counted first, so that one which is over its limit does not use up its team's. */
  async takeRequest(caller: Caller): Promise<void> {
    await this.count(caller, 'requests_per_minute', 1);
  }

  /** Throws once the quota is spent. A call that has begun is never cut short, so the last may overrun it. */
  async checkTokens(caller: Caller): Promise<void> {
    await this.count(caller, 'tokens_per_day', 0);
  }

  spendTokens(caller: Caller, tokens: number): void {
    for (const { counter } of this.limitsOf(caller, 'tokens_per_day'))
      void this.counters.add(counter, Math.ceil(tokens), UNITS.tokens_per_day.seconds);
  }

  private async count(caller: Caller, unit: Unit, amount: number): Promise<void> {
    const { seconds, words } = UNITS[unit];
    for (const { counter, most, holder } of this.limitsOf(caller, unit)) {
      const { total, msLeft } = await this.counters.add(counter, amount, seconds);
      if (total - amount < most) continue;
      const retryAfterSeconds = Math.max(1, Math.ceil(msLeft / 1000));
      throw new HermesError(
        'rate_limited',
        `${holder} has reached its limit of ${most} ${words}. Try again in ${retryAfterSeconds} seconds.`,
        { retryAfterSeconds, details: { limit: unit } },
      );
    }
  }

  /** A caller with no key is the operator, on their own machine. */
  private limitsOf(caller: Caller, unit: Unit): Limit[] {
    const { keyId, team } = caller;
    if (!keyId) return [];
    const { limits } = this.platform.config.security;
    const ofKey = caller[UNITS[unit].own] || limits[`key_${unit}`];
    const ofTeam = limits.teams[team]?.[unit] ?? limits[`team_${unit}`];
    return [
      { counter: `${unit}:key:${keyId}`, most: ofKey, holder: 'This key' },
      { counter: `${unit}:team:${team}`, most: ofTeam, holder: `The team "${team}"` },
    ].filter(({ most }) => most > 0);
  }
}

export const quotasOf = shared((platform) => new Quotas(platform));
