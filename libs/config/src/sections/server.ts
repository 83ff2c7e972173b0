import * as z from 'zod';
import { httpUrl, seconds, section } from '../values.js';

export const server = section({
  host: z.string().min(1).default('127.0.0.1'),
  port: z.int().min(0).max(65535).default(8324),
  timeout_seconds: seconds(30),
  public_url: httpUrl,
});
