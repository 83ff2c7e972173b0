import { plainName, schemaOf, wordsOf } from '@hermes/plans';
import { CallState, Effect, type Skill } from '@hermes/proto';
import { checkArguments } from '@hermes/skill-format';
import { callsOf, type ActiveTurn } from '../turn/active-turn.js';
import { outcomeOf } from './call-results.js';
import { fillFromMemory } from '../memory/in-turn.js';
import { slotValue } from '../catalog/rules.js';

/** An id, a name or a path. Anything longer is content, which is passed only by a reference. */
const LONGEST_TAKEN = 200;

/** From an earlier result, if all that have a field of this name agree on it, or else from memory. */
export async function findValue(
  active: ActiveTurn,
  skill: Skill,
  name: string,
  description?: string,
): Promise<{ value: unknown; source: string } | undefined> {
  const { parts, caller, turn, history, scope } = active;
  // A bare "id" or "path" in one result says nothing of what another skill should change.
  const [, ...more] = wordsOf(name).filter((word) => word !== 'file');
  const trusted = skill.effect === Effect.READ || more.length > 0;
  // Nor does a write take anything from another request's results.
  const calls = [...(skill.effect === Effect.READ ? (history.at(-1)?.calls ?? []) : []), ...callsOf(turn)];
  const values = new Set<unknown>();
  for (const call of calls.filter(
    (other) => trusted && other.state === CallState.SUCCEEDED && other.skill?.id !== skill.id,
  )) {
    for (const [field, value] of fieldsOf(await outcomeOf(active, call)))
      if (
        plainName(field) === plainName(name) &&
        typeof value !== 'object' &&
        JSON.stringify(value).length <= LONGEST_TAKEN
      )
        values.add(value);
  }
  const [only] = values;
  if (values.size > 1) return undefined;
  if (values.size === 1 && fitsParameter(skill, name, only))
    return { value: only, source: 'an earlier result' };
  const remembered = scope ? undefined : await fillFromMemory(parts, caller, { name, description });
  if (remembered === undefined) return undefined;
  const value = slotValue(skill, name, remembered);
  return fitsParameter(skill, name, value) ? { value, source: 'memory' } : undefined;
}

/** Whether one parameter's schema takes the value, whatever the other arguments are. */
export function fitsParameter(skill: Skill, name: string, value: unknown): boolean {
  const parametersJson = JSON.stringify({ ...schemaOf(skill), required: [] });
  try {
    checkArguments({ id: skill.id, parametersJson }, { [name]: value });
    return true;
  } catch {
    return false;
  }
}

function fieldsOf(json: string): [string, unknown][] {
  try {
    const result: unknown = JSON.parse(json);
    return typeof result === 'object' && result !== null ? Object.entries(result) : [];
  } catch {
    return [];
  }
}
