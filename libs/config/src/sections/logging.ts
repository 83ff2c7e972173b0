import * as z from 'zod';
import { path, section } from '../values.js';

export const logging = section({
  level: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .default('info')
    .describe('The least that is logged.'),
  path: path.describe('A file to log to, in place of standard error.'),
  rotation: z
    .string()
    .regex(/^\d+ ?[kmg]b?$/i, 'expected a size such as 50MB')
    .default('50MB')
    .describe('The size at which that file is rotated; ten are kept.'),
});
