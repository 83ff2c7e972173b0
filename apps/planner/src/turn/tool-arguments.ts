import { HermesError, messageOf } from '@hermes/errors';
import { checkNesting } from '@hermes/policy';
import type { ToolCall } from '@hermes/proto';

type Arguments = Record<string, unknown>;

export interface RunRequest {
  id: string;
  args: Arguments;
  name: string;
  after: string[];
  priority: number;
  again: boolean;
}

const MAX_PRIORITY = 1e6;

export function argumentsOf(call: ToolCall): Arguments {
  try {
    checkNesting(call.argumentsJson);
    const args: unknown = JSON.parse(call.argumentsJson);
    if (typeof args === 'object' && !Array.isArray(args)) return { ...args };
    throw new Error('it is not an object');
  } catch (error) {
    // Servers parse the calls in the history, and would refuse every later request.
    call.argumentsJson = '{}';
    throw new HermesError(
      'invalid_arguments',
      `The arguments of ${call.name} are not a JSON object: ${messageOf(error)}. Call it again.`,
    );
  }
}

export function stringIn(args: Arguments, name: string): string {
  const value = args[name];
  if (typeof value === 'string' && value.trim() !== '') return value.trim();
  throw new HermesError('invalid_arguments', `"${name}" is required, as a string.`);
}

/** What a call names its result, if anything. */
export function nameIn({ as }: Arguments): string {
  return typeof as === 'string' ? as.trim() : '';
}

/** Models also put a skill's arguments in a string, or beside `skill`. Either means one thing only. */
export function runRequestOf(given: Arguments): RunRequest {
  const { as, after, priority, again, arguments: nested, ...others } = given;
  const id = stringIn(given, 'skill');
  delete others.skill;
  const beside = (nested ?? undefined) === undefined && Object.keys(others).length > 0;
  // Among a skill's own arguments, "after" and "priority" are its own too.
  const plan = beside ? {} : { after, priority };
  return {
    id,
    args: objectIn(beside ? { ...others, after, priority } : (nested ?? {})),
    name: nameIn({ as }),
    after: [plan.after].flat().filter((name): name is string => typeof name === 'string' && name !== ''),
    priority: Math.max(-MAX_PRIORITY, Math.min(MAX_PRIORITY, Math.trunc(Number(plan.priority)) || 0)),
    again: again === true,
  };
}

function objectIn(given: unknown): Arguments {
  let value = given;
  try {
    if (typeof given === 'string') value = JSON.parse(given.trim() || '{}');
  } catch {
    // Refused just below.
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Arguments;
  throw new HermesError('invalid_arguments', 'The arguments must be a JSON object. Nothing was run.');
}
