import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import type { Caller, CatalogService, Skill } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import type { StoreServiceOptions } from './store/options.js';

/** Tells a publisher which existing skills would lose their own example requests to a new one. */
export function createPublishGuard(
  config: Config,
  catalog: Client<typeof CatalogService>,
): Pick<StoreServiceOptions, 'guard'> {
  const mode = config.skill_runtime.skill_router.publish_guard;
  const losses = async (skill: Skill, caller: Caller): Promise<string[]> => {
    // An admin may publish for another team, and it is that team's routing that changes.
    const { lost } = await catalog.findLostExamples({ skill }, { caller: { ...caller, team: skill.team } });
    return lost.map(
      ({ id, example }) => `${id} would lose its example request ${JSON.stringify(example)} to ${skill.id}.`,
    );
  };
  if (mode !== 'refuse') return {};
  return {
    async guard(skill, caller) {
      const lines = await losses(skill, caller);
      if (lines.length === 0) return [];
      throw new HermesError(
        'conflict',
        `${lines.join(' ')} Make its description and examples more distinct (publish_guard is "refuse").`,
      );
    },
  };
}
