import { toHermesError } from '@hermes/errors';

/**
 * What is wrong with one skill, so that work on the others can go on. Rethrows a failure of the store
 * itself, which says nothing of the skill.
 */
export function damageIn(error: unknown): string {
  const { retryable, code, message } = toHermesError(error);
  if (retryable || code === 'invalid_config') throw error;
  return message;
}
