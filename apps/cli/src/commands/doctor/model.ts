import type { Config } from '@hermes/config';
import { connectModel } from '@hermes/model';
import type { Platform } from '@hermes/platform';
import { warning, type Check } from './finding.js';

const PING = {
  type: 'function',
  function: { name: 'ping', description: 'Check the line.', parameters: { type: 'object', properties: {} } },
} as const;

/** Each server is asked alone, or one that is down would hide behind the other. */
export function modelChecks({ config, env }: Platform): Check[] {
  const { fallback } = config.model;
  const first = { ...config.model, fallback: { api_key_env: fallback.api_key_env } };
  const check = (name: string, model: Config['model'], fix: string): Check => ({
    name,
    fix,
    look: (signal) => ping(connectModel({ ...config, model }, env), signal),
  });
  const checks = [
    check(
      'model',
      first,
      'Check HERMES_MODEL_BASE_URL (it usually ends in /v1), HERMES_MODEL_NAME and HERMES_MODEL_API_KEY.',
    ),
  ];
  if (!fallback.base_url && !fallback.model_name) return checks;

  const { base_url = first.base_url, model_name = first.model_name } = fallback;
  const [origin, firstOrigin] = [base_url, first.base_url].map((url) => url && new URL(url).origin);
  // As in a turn, the first server's key goes to no other.
  const { api_key_env } = origin === firstOrigin && !env[fallback.api_key_env] ? first : fallback;
  const second = { ...first, base_url, model_name, api_key_env };
  return [...checks, check('fallback model', second, `Check model.fallback and ${fallback.api_key_env}.`)];
}

async function ping(
  { model, advice }: ReturnType<typeof connectModel>,
  signal: AbortSignal,
): ReturnType<Check['look']> {
  if (!model) return warning('None is attached, so only triggers are answered.', advice);
  const stream = model.stream(
    { messages: [{ role: 'user', content: 'Call the ping tool.' }], tools: [PING] },
    signal,
  );
  let next = await stream.next();
  while (!next.done) next = await stream.next();
  if (next.value.toolCalls.length > 0) return 'It answers, and calls tools.';
  return warning(
    'It answers, but did not call a tool when asked to.',
    'Use a model that calls tools. vLLM needs --enable-auto-tool-choice and --tool-call-parser.',
  );
}
