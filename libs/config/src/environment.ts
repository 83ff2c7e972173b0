import { KEYS, type Key } from './keys.js';

export type Environment = Record<string, string | undefined>;

const SHORT_NAMES: Record<string, string> = { 'model.model_name': 'HERMES_MODEL_NAME' };

/** The keys that the environment sets: `server.port` is HERMES_SERVER_PORT, or HERMES_SERVER__PORT. */
export function keysFromEnvironment(env: Environment): { key: Key; variable: string; value: unknown }[] {
  return KEYS.flatMap((key) => {
    const paths = key.path[0] === 'skill_runtime' ? [key.path, key.path.slice(1)] : [key.path];
    const spellings = paths.flatMap((path) => [path.join('_'), path.join('__')]);
    const variable = [
      SHORT_NAMES[key.path.join('.')],
      ...spellings.map((name) => `HERMES_${name.toUpperCase()}`),
    ].find((name) => name && env[name]);
    return variable ? [{ key, variable, value: convert(env[variable] ?? '', key.type) }] : [];
  });
}

/** Text that does not fit its type is left as it is, for the schema to refuse by name. */
export function convert(text: string, type: string): unknown {
  if (type === 'integer' || type === 'number') return /^-?[\d.]+$/.test(text.trim()) ? Number(text) : text;
  if (type === 'boolean') {
    if (/^(true|yes|on|1)$/i.test(text)) return true;
    return /^(false|no|off|0)$/i.test(text) ? false : text;
  }
  if (type !== 'array' && type !== 'object') return text;
  if (type === 'array' && !text.trimStart().startsWith('['))
    return text.split(',').map((item) => item.trim());
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
