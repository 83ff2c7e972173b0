import { shared } from '@hermes/platform';
import { indexIsWhole, indexOf, sharedIndexOf } from '@hermes/skill-index';

/**
 * Asks whether this process has ever seen the shared index whole. Until it has, it would say that no
 * published skill exists. After that, its own copy serves through an outage.
 */
export const indexSeenBy = shared((platform): (() => Promise<boolean>) => {
  let seen = !sharedIndexOf(platform.config);
  return async () => (seen ||= await indexIsWhole(await indexOf(platform)));
});
