import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { shared } from '@hermes/platform';
import { OpenAiModel } from './openai-model.js';
import type { Model } from './types.js';

const OPENAI_URL = 'https://api.openai.com/v1';

/**
 * The model that the configuration and the environment name. With none, `advice` is the one line that
 * tells the user how to attach one.
 */
export function connectModel(
  { model, agent }: Config,
  env: Record<string, string | undefined>,
): { model: Model; advice?: undefined } | { model?: undefined; advice: string } {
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
  return {
    model: new OpenAiModel({
      baseUrl,
      modelName,
      apiKey,
      temperature: model.temperature,
      maxTokens: model.max_tokens,
      contextWindow: model.context_window,
      maxRetries: agent.max_retries,
      timeoutMs: model.timeout_seconds * 1000,
      prefixCache: model.prefix_cache,
    }),
  };
}

function sameOrigin(a: string, b: string): boolean {
  return URL.canParse(b) && new URL(a).origin === new URL(b).origin;
}

export const modelOf = shared(({ config, env }) => connectModel(config, env));
