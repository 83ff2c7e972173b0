import * as z from 'zod';
import { path, section } from '../values.js';

export const logging = section({
  level: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .default('info')
    .describe(
      'The least that is logged; at info, a command other than serve prints only warnings and errors.',
    ),
  path: path.describe(
    'Where to log in place of standard error. The files are numbered: "hsr.log" gives hsr.1.log, hsr.2.log and so on.',
  ),
  rotation: z
    .string()
    .regex(/^\d+ ?[kmg]b?$/i, 'expected a size such as 50MB')
    .default('50MB')
    .describe('The size at which the next file is begun; about ten are kept.'),
});
