import * as z from 'zod';
import { section, url } from '../values.js';

export const tracing = section({
  keep_days: z.number().min(0).default(7).describe('How long the stages of requests are kept; 0 keeps none.'),
  keep_prompts: z.boolean().default(false).describe("Keep each model call's full prompt with its trace."),
  otlp_url: url(/^https?$/, 'http://localhost:4318').describe(
    'An OpenTelemetry collector to send traces to, by OTLP over HTTP.',
  ),
});

export const metrics = section({
  name_private_skills: z
    .boolean()
    .default(false)
    .describe('Let /metrics, which takes no key, name skills that not every team may use.'),
});
