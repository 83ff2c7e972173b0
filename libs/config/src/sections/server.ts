import * as z from 'zod';
import { count, httpUrl, seconds, section } from '../values.js';

export const server = section({
  host: z
    .string()
    .min(1)
    .default('127.0.0.1')
    .describe('The address to listen on. Any but loopback needs a key.'),
  port: z.int().min(0).max(65535).default(8324).describe('The HTTP port; 0 picks a free one.'),
  timeout_seconds: seconds(30).describe(
    'The time in which a request must arrive, body and all; it does not bound the reply.',
  ),
  public_url: httpUrl.describe('Where clients reach the gateway, for the links in answers.'),
  max_requests: count(1000).describe('The most requests that one gateway works on at once. More get a 503.'),
});
