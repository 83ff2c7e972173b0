import * as z from 'zod';
import { path, section } from '../values.js';

export const logging = section({
  level: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']).default('info'),
  path,
  rotation: z
    .string()
    .regex(/^\d+ ?[kmg]b?$/i, 'expected a size such as 50MB')
    .default('50MB'),
});
