import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import type { CatalogService } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import type { StoreServiceOptions } from './store/options.js';

/** Refuses a skill that would take other skills' example requests, where the operator has asked for that. */
export function createPublishGuard(
  config: Config,
  catalog: Client<typeof CatalogService>,
): StoreServiceOptions['guard'] {
  if (config.skill_runtime.skill_router.publish_guard !== 'refuse') return undefined;
  return async (skill, caller) => {
    const { losses } = await catalog.findLostExamples({ skill }, { caller });
    if (losses.length === 0) return;
    const advice = 'Make its description and examples more distinct (publish_guard is "refuse").';
    throw new HermesError('conflict', [...losses, advice].join(' '));
  };
}
