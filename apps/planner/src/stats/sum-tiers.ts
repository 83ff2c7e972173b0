import { create } from '@bufbuild/protobuf';
import type { Platform } from '@hermes/platform';
import {
  GetTierStatsResponseSchema,
  TierService,
  type GetStatsResponse,
  type ResidentSkill,
} from '@hermes/proto';
import { createClient, type Call } from '@hermes/rpc';

const LISTED = 100;

type Sums = Pick<GetStatsResponse, 'executors' | 'tiers' | 'residents' | 'residentSkills'>;

/** The memory tiers of all the executors that answer, as one. */
export async function sumTiers({ peers }: Platform, call: Call): Promise<Sums> {
  const tiers = create(GetTierStatsResponseSchema);
  const counters = GetTierStatsResponseSchema.fields.map(({ localName }) => localName as 'sandboxes');
  const byId = new Map<string, ResidentSkill>();
  let [executors, residentSkills] = [0, 0];
  for await (const one of createClient(TierService, peers).describeTiers({}, call)) {
    executors++;
    residentSkills += one.residentSkills;
    for (const name of counters) tiers[name] += one.stats?.[name] ?? 0;
    for (const resident of one.residents) {
      const known = byId.get(resident.id);
      if (!known) byId.set(resident.id, resident);
      else for (const name of ['bytes', 'sandboxes', 'executors'] as const) known[name] += resident[name];
    }
  }
  const residents = [...byId.values()].sort((a, b) => b.bytes - a.bytes).slice(0, LISTED);
  return { executors, tiers, residents, residentSkills };
}
