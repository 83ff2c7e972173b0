import { createHash } from 'node:crypto';
import { HermesError } from '@hermes/errors';
import type { Caller, IndexEntry, Skill } from '@hermes/proto';

/** In `sharedWith`, every team. No team can have this name. */
export const ALL_TEAMS = '*';

/** Goes by team alone: an admin may manage another team's private skill, but is never routed to it. */
export function canUse(entry: Pick<IndexEntry, 'team' | 'sharedWith'>, { team }: Caller): boolean {
  return entry.team === team || entry.sharedWith.includes(team) || entry.sharedWith.includes(ALL_TEAMS);
}

/**
 * Each user has a fixed place from 0 to 99 for each canary, so every replica agrees, raising the
 * percentage moves nobody back, and the same users do not try every release first.
 */
export function versionFor({ id, stable, canary, canaryPercent }: IndexEntry, caller: Caller): Skill {
  if (!stable) throw new HermesError('corrupt', `The index holds no version of ${id}.`);
  if (!canary) return stable;
  const seed = JSON.stringify([id, canary.hash, caller.team, caller.user]);
  const place = createHash('sha256').update(seed).digest().readUInt32BE() % 100;
  return place < canaryPercent ? canary : stable;
}
