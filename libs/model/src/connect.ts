import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { redisOf, shared } from '@hermes/platform';
import type { Redis } from 'ioredis';
import { CACHING_HOSTS } from './compatibility.js';
import { Endpoint, type EndpointOptions } from './endpoint.js';
import { Failover } from './failover.js';
import { localLedger } from './limits/ledger.js';
import { Limiter } from './limits/limiter.js';
import { redisLedger } from './limits/redis-ledger.js';
import { OpenAiModel } from './openai-model.js';
import type { Model } from './types.js';

const OPENAI_URL = 'https://api.openai.com/v1';

/**
 * The model that the configuration and the environment name. With none, `advice` is the one line that
 * tells the user how to attach one. With `redis`, its limits are shared with other processes.
 */
export function connectModel(
  config: Config,
  env: Record<string, string | undefined>,
  redis?: Promise<Redis>,
): { model: Model; advice?: undefined } | { model?: undefined; advice: string } {
  const { model } = config;
  const openAiUrl = env.OPENAI_BASE_URL || env.OPENAI_API_BASE || undefined;
  // OPENAI_API_KEY goes only where the OPENAI_* names point, never to a server configured by other means.
  const forOpenAi = !model.base_url || sameOrigin(model.base_url, openAiUrl ?? OPENAI_URL);
  const apiKey = env[model.api_key_env] || (forOpenAi ? env.OPENAI_API_KEY : undefined) || undefined;
  const baseUrl = model.base_url ?? openAiUrl ?? (apiKey && OPENAI_URL);
  const modelName = model.model_name ?? (env.OPENAI_MODEL || env.OPENAI_MODEL_NAME);

  if (!baseUrl) {
    return {
      advice:
        'To attach a model, set HERMES_MODEL_BASE_URL, HERMES_MODEL_NAME and, if it needs one, HERMES_MODEL_API_KEY.',
    };
  }
  if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new HermesError(
      'invalid_config',
      'OPENAI_BASE_URL: expected a URL such as http://localhost:8080/v1',
    );
  }
  if (!modelName)
    return {
      advice: `To attach a model, set HERMES_MODEL_NAME to one that ${new URL(baseUrl).host} serves.`,
    };

  const maxTokens = Math.min(model.max_tokens, Math.floor(model.context_window / 4));
  const first = {
    ...{ baseUrl, modelName, apiKey, keyVariable: model.api_key_env },
    timeoutMs: model.timeout_seconds * 1000,
    parameters: {
      temperature: model.temperature,
      max_tokens: maxTokens,
      stream: true,
      stream_options: { include_usage: true },
    },
  };
  const failover = new Failover({
    endpoints: [first, ...fallbackOf(first, model.fallback, env)].map((options) => new Endpoint(options)),
    limiter: limiterOf(config, redis),
    maxRetries: config.agent.max_retries,
    maxWaitMs: model.max_wait_seconds * 1000,
  });
  const cachesPrefixes = model.prefix_cache ?? CACHING_HOSTS.test(new URL(baseUrl).hostname);
  return { model: new OpenAiModel(failover, model.context_window - maxTokens, cachesPrefixes) };
}

function fallbackOf(
  first: EndpointOptions,
  fallback: Config['model']['fallback'],
  env: Record<string, string | undefined>,
): EndpointOptions[] {
  if (!fallback.base_url && !fallback.model_name) return [];
  const { base_url: baseUrl = first.baseUrl, model_name: modelName = first.modelName } = fallback;
  const keyVariable = fallback.api_key_env;
  // The first server's key goes to no other.
  const apiKey = env[keyVariable] || (sameOrigin(baseUrl, first.baseUrl) ? first.apiKey : undefined);
  return [{ ...first, baseUrl, modelName, apiKey, keyVariable }];
}

function limiterOf({ model, redis: settings }: Config, redis: Promise<Redis> | undefined): Limiter {
  const limits = {
    concurrent: model.max_concurrent ?? Infinity,
    perMinute: model.requests_per_minute ?? Infinity,
  };
  return new Limiter(redis ? redisLedger(redis, settings.prefix, limits) : localLedger(limits));
}

function sameOrigin(a: string, b: string): boolean {
  return URL.canParse(b) && new URL(a).origin === new URL(b).origin;
}

export const modelOf = shared((platform) => connectModel(platform.config, platform.env, redisOf(platform)));
