import * as z from 'zod';
import { count, httpUrl, seconds, section, text } from '../values.js';

export const model = section({
  provider: z.enum(['openai-compatible']).default('openai-compatible'),
  base_url: httpUrl,
  model_name: text,
  api_key_env: z.string().min(1).default('HERMES_MODEL_API_KEY'),
  temperature: z.number().min(0).max(2).default(0.2),
  max_tokens: count(4096),
  context_window: count(32_768, 2048),
  timeout_seconds: seconds(120),
  prefix_cache: z.boolean().optional(),
});
