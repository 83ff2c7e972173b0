import type { JsonSchema } from '@hermes/skill-format';
import { wordsOf } from './repair.js';

const LIMITING = new Set(
  'min max minimum maximum limit top before after since until deadline budget only exclude where filter sort format'.split(
    ' ',
  ),
);

/** A call as action, object, parameters and constraints. It is read off the call, so it costs no model call. */
export function intentOf(
  action: string,
  { required = [] }: JsonSchema,
  args: Record<string, unknown>,
): { action: string; object: string; parametersJson: string; constraintsJson: string } {
  const limits = (name: string): boolean => wordsOf(name).some((word) => LIMITING.has(word));
  const main = required.find((name) => typeof args[name] === 'string' && !limits(name));
  const json = (wanted: (name: string) => boolean): string =>
    JSON.stringify(Object.fromEntries(Object.entries(args).filter(([name]) => wanted(name))));
  return {
    action,
    object: main === undefined ? '' : (args[main] as string),
    parametersJson: json((name) => name !== main && !limits(name)),
    constraintsJson: json(limits),
  };
}
