import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import { CatalogService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { StoreServiceOptions } from './options.js';

/** Refuses a skill that would take other skills' example requests, where the operator has asked for that. */
export function createPublishGuard({ config, peers }: Platform): StoreServiceOptions['guard'] {
  if (config.skill_runtime.skill_router.publish_guard !== 'refuse') return undefined;
  const catalog = createClient(CatalogService, peers);
  return async (skill, caller) => {
    const { losses } = await catalog.findLostExamples({ skill }, { caller });
    if (losses.length === 0) return;
    const advice = 'Make its description and examples more distinct (publish_guard is "refuse").';
    throw new HermesError('conflict', [...losses, advice].join(' '));
  };
}
