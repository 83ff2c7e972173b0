import { create } from '@bufbuild/protobuf';
import {
  DescribeTiersResponseSchema,
  type DescribeTiersResponse,
  type GetTierStatsResponse,
} from '@hermes/proto';
import type { MemoryTier } from '@hermes/tiers';
import { LoadedSkill } from './loaded-skills.js';
import { Link } from './mcp/link.js';
import { WarmSandbox } from './warm-sandbox.js';

const LISTED = 100;

/** One executor's counters, and its memory tier skill by skill. */
export function describeTiers(memory: MemoryTier, stats: GetTierStatsResponse): DescribeTiersResponse {
  const all = memory.list();
  const idOf = new Map(
    all.flatMap((held) => (held instanceof LoadedSkill ? [[held.ref.hash, held.ref.id]] : [])),
  );
  const byId = new Map<string, { id: string; sandboxes: number; bytes: number; executors: number }>();
  for (const held of all) {
    const id =
      held instanceof LoadedSkill ? held.ref.id : held instanceof Link ? held.key : idOf.get(held.key);
    if (!id) continue;
    const resident = byId.get(id) ?? { id, sandboxes: 0, bytes: 0, executors: 1 };
    resident.bytes += held.bytes;
    if (held instanceof WarmSandbox) resident.sandboxes++;
    byId.set(id, resident);
  }
  const residents = [...byId.values()].sort((a, b) => b.bytes - a.bytes).slice(0, LISTED);
  return create(DescribeTiersResponseSchema, { stats, residents, residentSkills: byId.size });
}
