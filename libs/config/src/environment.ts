import { HermesError, messageOf } from '@hermes/errors';
import { parseJson } from '@hermes/skill-format';
import * as z from 'zod';
import { KEYS, type Key } from './keys.js';

export type Environment = Record<string, string | undefined>;

const SHORT_NAMES: Record<string, string> = { 'model.model_name': 'HERMES_MODEL_NAME' };

/** `server.port` is HERMES_SERVER_PORT, or HERMES_SERVER__PORT. */
export function variablesOf({ path }: Key): string[] {
  const paths = path[0] === 'skill_runtime' ? [path, path.slice(1)] : [path];
  const spellings = paths.flatMap((each) => [each.join('_'), each.join('__')]);
  const short = SHORT_NAMES[path.join('.')];
  return [...(short ? [short] : []), ...spellings.map((name) => `HERMES_${name.toUpperCase()}`)];
}

/** Without the quotes and the CR that `docker --env-file` and the like leave on a value. Empty if it is not set. */
export function valueOf(env: Environment, variable: string): string {
  return (env[variable] ?? '').trim().replace(/^(["'])((?:(?!\1).)*)\1$/s, '$2');
}

/** The keys that the environment sets. A value is text, unless it is a list or a map in JSON. */
export function keysFromEnvironment(env: Environment): { key: Key; variable: string; value: unknown }[] {
  const names = new Set(Object.keys(env).filter((name) => name.startsWith('HERMES_') && valueOf(env, name)));
  if (names.size === 0) return [];
  return KEYS.flatMap((key) => {
    const variable = variablesOf(key).find((name) => names.has(name));
    if (!variable) return [];
    const text = valueOf(env, variable);
    const isJson =
      key.schema instanceof z.ZodRecord || (key.schema instanceof z.ZodArray && text.startsWith('['));
    try {
      return [{ key, variable, value: isJson ? parseJson(text) : text }];
    } catch (error) {
      throw new HermesError('invalid_config', `${variable}: ${key.path.join('.')}: ${messageOf(error)}`);
    }
  });
}
