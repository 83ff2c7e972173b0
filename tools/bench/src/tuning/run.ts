// Whether `hsr stats` predicts what a real run then gives, on calls that it has not seen.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StatsService, type GetStatsResponse, type MemoryAdvice } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { ADMIN, startAgent } from '../agent.js';
import { round, type Benchmark } from '../benchmark.js';
import { inScratchFolder } from '../sessions/stage.js';
import { seeded } from '../tiers/eviction-traces.js';

const SKILLS = 24;
const CALLS = 400;
const ZIPF = 1.4;
const FIRST_BUDGET_MB = 64;

export const run: Benchmark = () =>
  inScratchFolder(async (folder) => {
    const skills = join(folder, 'skills');
    for (let i = 0; i < SKILLS; i++) {
      const [name, home] = [`skill-${i}`, join(skills, `skill-${i}`)];
      mkdirSync(home, { recursive: true });
      const manifest = { name, description: `Skill ${i}.`, effect: 'read', run: { node: 'main.mjs' } };
      writeFileSync(join(home, 'skill.yaml'), JSON.stringify(manifest));
      writeFileSync(join(home, 'main.mjs'), `export default () => ${i};`);
    }

    async function play(seed: number, budgetMb: number, warm: string[]): Promise<[number, MemoryAdvice]> {
      const env = {
        HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
        HERMES_MEMORY_LAYER_MAX_SIZE_MB: String(budgetMb),
        HERMES_MEMORY_LAYER_WARMUP_SKILLS: warm.join(),
      };
      const agent = await startAgent({ dataDir: join(folder, `data-${seed}`), skills: [skills], env });
      try {
        for (const skillId of callsFrom(seed)) await agent.planner.runSkill({ skillId }, ADMIN);
        const stats = createClient(StatsService, agent.transport);
        const { memory } = await stats.getAdvice({}, ADMIN);
        return [hitRateOf(await stats.getStats({}, ADMIN)), memory as MemoryAdvice];
      } finally {
        await agent.close();
      }
    }

    const [before, advice] = await play(1, FIRST_BUDGET_MB, []);
    const [after] = await play(2, advice.maxSizeMb, advice.warmupSkills);
    return {
      first_hit_rate: round(before),
      first_hit_rate_replayed: round(advice.presentHitRate),
      advised_budget_mb: advice.maxSizeMb,
      advised_warmup_skills: advice.warmupSkills.length,
      expected_hit_rate: round(advice.hitRate),
      real_hit_rate_on_new_calls: round(after),
    };
  });

function hitRateOf({ tiers }: GetStatsResponse): number {
  return (tiers?.memoryCalls ?? 0) / CALLS;
}

function callsFrom(seed: number): string[] {
  const weights = Array.from({ length: SKILLS }, (_, rank) => (rank + 1) ** -ZIPF);
  const total = weights.reduce((sum, weight) => sum + weight);
  const random = seeded(seed);
  return Array.from({ length: CALLS }, () => {
    let left = random() * total;
    return `skill-${weights.findIndex((weight) => (left -= weight) < 0)}`;
  });
}
