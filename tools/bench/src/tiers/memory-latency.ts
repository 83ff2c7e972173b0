import { refOf } from '@hermes/context';
import type { Skill } from '@hermes/proto';
import { ADMIN, type Agent } from '../agent.js';
import { percentile, round, type Figures } from '../benchmark.js';
import { publishedSkills, withAgent, withPublished } from './servers.js';

const SKILLS = 60;
const KEYWORDS = {
  HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
  HERMES_MEMORY_LAYER_MAX_SIZE_MB: '100000',
};

const smallSkill = (n: number): Record<string, string> => ({
  'skill.yaml': JSON.stringify({
    name: `small-${n}`,
    description: 'Does little.',
    run: { node: 'main.mjs' },
  }),
  'main.mjs': `export default () => ${n};`,
});

/** The median time to load a skill from each tier, and to call it from there. The tiers take turns. */
export function measureLatency(): Promise<Figures> {
  return withPublished(
    Array.from({ length: SKILLS }, (_, n) => smallSkill(n)),
    async (servers) => {
      const load = ({ executor }: Agent, skill: Skill): Promise<unknown> =>
        executor.readSkill({ skill: refOf(skill) }, ADMIN);
      const call = ({ planner }: Agent, { id }: Skill): Promise<unknown> =>
        planner.runSkill({ skillId: id }, ADMIN);
      const skills = await withAgent(servers, KEYWORDS, async (filler) => {
        const all = await publishedSkills(filler);
        for (const skill of all) await load(filler, skill);
        return all;
      });

      const times: Record<string, number[]> = {};
      await withAgent(servers, KEYWORDS, (cached) =>
        withAgent(servers, { ...KEYWORDS, HERMES_CACHE_LAYER_ENABLED: 'false' }, async (uncached) => {
          for (const [n, skill] of skills.entries()) {
            const [name, use] = n % 2 === 0 ? ['load', load] : ['call', call];
            for (const [tier, agent] of [
              ['store', uncached],
              ['cache', cached],
              ['memory', cached],
            ] as const) {
              const began = performance.now();
              await use(agent, skill);
              (times[`${name}_${tier}_ms`] ??= []).push(performance.now() - began);
            }
          }
        }),
      );
      return Object.fromEntries(
        Object.entries(times).map(([name, all]) => [name, round(percentile(all, 0.5), 2)]),
      );
    },
  );
}
