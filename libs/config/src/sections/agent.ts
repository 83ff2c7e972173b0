import * as z from 'zod';
import { count, seconds, section } from '../values.js';

export const agent = section({
  name: z.string().min(1).default('hermes').describe('What the model is told that it is called.'),
  max_steps: count(10).describe('The most replies with tool calls that the model may make in one turn.'),
  max_parallel_calls: count(8).describe('The most skill calls of one plan that run at the same time.'),
  max_retries: count(3, 0).describe(
    'How often a model call is tried again, or a skill call that met an outage and is safe to repeat.',
  ),
  default_timeout_ms: z
    .int()
    .min(1)
    .max(2e9)
    .default(15_000)
    .describe('The time for a call to a skill that sets no timeout_ms.'),
  turn_timeout_seconds: seconds(600).describe(
    'The time for a whole turn, and for a sub-agent that sets no timeout_ms.',
  ),
});
