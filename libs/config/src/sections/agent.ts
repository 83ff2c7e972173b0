import * as z from 'zod';
import { count, seconds, section } from '../values.js';

export const agent = section({
  name: z.string().min(1).default('hermes'),
  max_steps: count(10),
  max_retries: count(3, 0),
  default_timeout_ms: z.int().min(1).max(2e9).default(15_000),
  turn_timeout_seconds: seconds(600),
});
