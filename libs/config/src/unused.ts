import { closest } from 'fastest-levenshtein';
import { variablesOf, type Environment } from './environment.js';
import { KEYS } from './keys.js';
import type { Config } from './schema.js';
import { secretVariablesOf } from './secret-variables.js';

/** Those that stand for no key. */
const OTHER_VARIABLES = ['CONFIG', 'DATA_DIR', 'MODEL_CACHE_DIR', 'URL', 'API_KEY', 'TRACE_ID'].map(
  (name) => `HERMES_${name}`,
);

/** A sentence for each setting that is valid, and yet changes nothing. */
export function unusedSettings(config: Config, env: Environment): string[] {
  return [...unreadVariables(config, env), ...idleKeys(config)];
}

/** Unlike an unknown key, this is no error: other programs' variables begin with HERMES_ too. */
function unreadVariables(config: Config, env: Environment): string[] {
  const known = [...OTHER_VARIABLES, ...secretVariablesOf(config), ...KEYS.flatMap(variablesOf)];
  const forServers = JSON.stringify(config.mcpServers);
  return Object.keys(env)
    .filter((name) => /^HERMES_/i.test(name) && env[name] && !known.includes(name))
    .filter((name) => !forServers.includes(`\${${name}`))
    .map((name) => `${name} is not read; did you mean ${closest(name.toUpperCase(), known)}?`);
}

function idleKeys({ skill_runtime: runtime, skills, security }: Config): string[] {
  const { cache_layer: cache, persistence_layer: store, skill_router: router } = runtime;
  const [storeIs, cacheIs] = ['persistence_layer.backend is', 'cache_layer.backend is'];
  const rules: [key: string, value: unknown, isUsed: unknown, unless: string][] = [
    ['cache_layer.redis_url', cache.redis_url, cache.backend !== 'local', `${cacheIs} redis or memcached`],
    ['cache_layer.memcached_url', cache.memcached_url, cache.backend === 'memcached', `${cacheIs} memcached`],
    ['persistence_layer.local_path', store.local_path, store.backend === 'file', `${storeIs} file`],
    ['persistence_layer.git_repo', store.git_repo, store.backend === 'git', `${storeIs} git`],
    ['persistence_layer.s3', store.s3.bucket ?? store.s3.endpoint, store.backend === 's3', `${storeIs} s3`],
    [
      'skill_router.embeddings',
      router.embeddings.model,
      router.matching_algorithm !== 'keyword',
      'matching_algorithm is semantic_with_keyword',
    ],
    ['skills.container.engine', skills.container.engine, skills.container.image, 'its image is set'],
    ['security.oidc.audience', security.oidc.audience, security.oidc.issuer, 'its issuer is set'],
  ];
  return rules.flatMap(([key, value, isUsed, unless]) =>
    value && !isUsed ? `${key} does nothing unless ${unless}.` : [],
  );
}
