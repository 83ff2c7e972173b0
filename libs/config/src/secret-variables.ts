import type { Config } from './schema.js';

/** The environment variables that this configuration names as holding a key or a token. */
export function secretVariablesOf({ model, skill_runtime, security, cluster, channels }: Config): string[] {
  return [
    model.api_key_env,
    model.fallback.api_key_env,
    skill_runtime.skill_router.embeddings.api_key_env,
    security.admin_key_env,
    cluster.token_env,
    cluster.executor_token_env,
    ...Object.values(cluster.team_executors).map(({ token_env: name }) => name),
    channels.slack.bot_token_env,
    channels.slack.signing_secret_env,
  ];
}
