import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';

export type Settings = Config['mcpServers'][string];

/** Set for a child that may be `hsr mcp` on our own configuration, which would start itself for ever. */
export const NESTED = 'MCP_STARTED_BY_HSR';

export const MAX_REPLY_BYTES = 32 * 2 ** 20;

const VARIABLE = /\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g;
const SECRET_NAME = /(key|token|secret|password|authorization|cookie)$/i;

/** Fills in `${NAME}` and `${NAME:-fallback}`, so that secrets need not stand in the file. */
export function withVariables(settings: Settings, env: NodeJS.ProcessEnv): Settings {
  const fill = (text: string): string =>
    text.replace(VARIABLE, (_match, name: string, fallback?: string) => {
      const value = env[name] || fallback;
      if (value === undefined) throw new HermesError('invalid_config', `the variable ${name} is not set`);
      return value;
    });
  const fillAll = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));
  return {
    ...settings,
    url: settings.url && fill(settings.url),
    env: fillAll(settings.env),
    headers: fillAll(settings.headers),
  };
}

/** What decides which server answers, and as whom. */
export function identityOf({ command, args, cwd, ...rest }: Settings, env: NodeJS.ProcessEnv): string {
  const given = JSON.stringify([command, args, cwd, rest.url, rest.env, rest.headers]);
  return given.replace(VARIABLE, (match, name: string) => env[name] ?? match);
}

/** Servers are apt to repeat the credentials that they were given, in errors and in results. */
export function secretsOf({ env, headers }: Settings): string[] {
  return Object.entries({ ...env, ...headers })
    .filter(([name, value]) => SECRET_NAME.test(name) && !/^[a-z]{0,11}$/.test(value))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ''));
}
