import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { HermesError, messageOf } from '@hermes/errors';
import { decodeText } from '@hermes/skill-format';
import envPaths from 'env-paths';
import { closest } from 'fastest-levenshtein';
import { parse } from 'yaml';
import type { z } from 'zod';
import { convert, keysFromEnvironment, type Environment } from './environment.js';
import { getAt, isSection, KEYS, setAt, type Raw } from './keys.js';
import { configSchema, type Config } from './schema.js';

const FOLDERS = envPaths('hermes-skill-runtime', { suffix: '' });

export function defaultDataDir(env: Environment): string {
  return env.HERMES_DATA_DIR || FOLDERS.data;
}

/** Apart from the data folder, so that every data folder shares one download. */
export function modelCacheDir(env: Environment): string {
  return env.HERMES_MODEL_CACHE_DIR || join(FOLDERS.cache, 'models');
}

interface Whereabouts {
  file?: string;
  dataDir: string;
  env: Environment;
}

export function configFileOf({ file, dataDir, env }: Whereabouts): string | undefined {
  return (file ?? env.HERMES_CONFIG) || ['config.yaml', join(dataDir, 'config.yaml')].find(existsSync);
}

/** Reads the defaults, then the file, then the environment. Throws one error that lists every mistake. */
export function loadConfig(options: Whereabouts): Config {
  const { env } = options;
  const file = configFileOf(options);
  const raw = file ? readFile(file) : {};
  const variables = new Map<string, string>();
  for (const { key, variable, value } of keysFromEnvironment(env)) {
    setAt(raw, key.path, key.isPath ? resolvePath('.', String(value)) : value);
    variables.set(key.path.join('.'), variable);
  }

  const checked = configSchema.safeParse(raw);
  if (!checked.success) {
    const origin = (path: PropertyKey[]): string => variables.get(path.join('.')) ?? file ?? 'configuration';
    const lines = checked.error.issues.flatMap((issue) =>
      explain(issue).map((text) => `${origin(issue.path)}: ${text}`),
    );
    throw new HermesError('invalid_config', lines.join('\n'));
  }
  checkBackends(checked.data);
  return checked.data;
}

function readFile(file: string): Raw {
  let raw: unknown;
  try {
    // A key with no value is one that was not set.
    raw = parse(decodeText(readFileSync(file)).text, (_key, value: unknown) => value ?? undefined) ?? {};
  } catch (error) {
    throw new HermesError('invalid_config', `${file}: ${messageOf(error)}`);
  }
  if (!isSection(raw)) throw new HermesError('invalid_config', `${file}: expected keys and values`);
  // A desktop client's file, whose other keys are its own.
  const ours = Object.keys(raw).filter((key) => key === 'skill_router' || key in configSchema.shape);
  if (/\.json$/i.test(file) && ours.join() === 'mcpServers') return { mcpServers: raw.mcpServers };

  const { skill_router: router, ...rest } = raw;
  if (isSection(router)) {
    for (const [name, value] of Object.entries(router))
      setAt(rest, ['skill_runtime', 'skill_router', name], value);
  } else if (router !== undefined) setAt(rest, ['skill_runtime', 'skill_router'], router);

  for (const key of KEYS) {
    const value = getAt(rest, key.path);
    if (typeof value !== 'string') continue;
    const typed = value === '' ? undefined : convert(value, key.type);
    setAt(rest, key.path, key.isPath && typed ? resolvePath(dirname(file), value) : typed);
  }
  return rest;
}

function resolvePath(base: string, path: string): string {
  return resolve(base, path.replace(/^~(?=$|[\\/])/, homedir()));
}

function explain(issue: z.core.$ZodIssue): string[] {
  if (issue.code !== 'unrecognized_keys') return [`${issue.path.join('.')}: ${issue.message}`];
  const known = KEYS.flatMap(({ path }) => path.map((_, i) => path.slice(0, i + 1)));
  const siblings = known.filter((path) => path.slice(0, -1).join('.') === issue.path.join('.'));
  return issue.keys.map((name) => {
    const longer = siblings.find((path) => path.at(-1)?.endsWith(`_${name}`));
    const misplaced = longer ?? known.find((path) => path.at(-1) === name);
    const nearest = [
      ...issue.path,
      closest(
        name.toLowerCase(),
        siblings.map((path) => path.at(-1) ?? ''),
      ),
    ];
    return `unknown key "${[...issue.path, name].join('.')}"; did you mean "${(misplaced ?? nearest).join('.')}"?`;
  });
}

function checkBackends({
  skill_runtime: { cache_layer: cache, persistence_layer: store, skill_router: router },
}: Config): void {
  const missing = [
    cache.backend === 'redis' && !cache.redis_url && 'cache_layer.redis_url',
    cache.backend === 'memcached' && !cache.memcached_url && 'cache_layer.memcached_url',
    store.backend === 'git' && !store.git_repo && 'persistence_layer.git_repo',
    store.backend === 's3' && !store.s3.bucket && 'persistence_layer.s3.bucket',
    router.embeddings.base_url && !router.embeddings.model && 'skill_router.embeddings.model',
  ].find(Boolean);
  if (missing)
    throw new HermesError('invalid_config', `The backend that you chose needs skill_runtime.${missing}.`);
}
