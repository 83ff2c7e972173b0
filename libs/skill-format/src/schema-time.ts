import { HermesError } from '@hermes/errors';
import { MAX_PATTERN_MS } from './limits.js';
import { withinTime } from './within-time.js';

/** The keywords with which a small schema can take a very long time. Others skip the cost of a timer. */
const MAY_BE_SLOW = /"(pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;

/** Runs a schema's check of some arguments, and refuses the call if that takes too long. */
export function checkInTime(skillId: string, schemaJson: string, check: () => boolean): boolean {
  if (!MAY_BE_SLOW.test(schemaJson)) return check();
  let valid = false;
  if (withinTime(() => (valid = check()))) return valid;
  throw new HermesError(
    'too_large',
    `The schema of ${skillId} took more than the limit of ${MAX_PATTERN_MS} ms to check these arguments.`,
  );
}
