import { HermesError } from '@hermes/errors';
import { checkArguments } from '@hermes/skill-format';
import type { Entry } from '../catalog/catalog.js';
import type { Parts } from '../parts.js';

/** All that can be refused before anything runs. Returns the arguments with their defaults. */
export function checkCall(
  { index }: Parts,
  { skill, unavailable }: Entry,
  args: unknown,
): Record<string, unknown> {
  if (unavailable) throw new HermesError('not_runnable', `${skill.id} cannot be used here: ${unavailable}.`);
  try {
    const checked = checkArguments(skill, args);
    if (skill.run.case) return checked;
  } catch (error) {
    // A version whose schema turns its callers away is failing them, though none of its code ran.
    if (skill.team) index.callCounts.record(skill, false);
    throw error;
  }
  const cause = skill.runProblem?.message;
  throw new HermesError(
    'not_runnable',
    `${skill.id} can be read but not run: ${cause ?? 'its manifest has no "run"'}.`,
  );
}
