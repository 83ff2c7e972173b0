import * as z from 'zod';
import { count, section } from '../values.js';

export const context = section({
  layout: z.enum(['auto', 'routed', 'whole', 'native']).default('auto'),
  index_tokens: count(500, 0),
  brief_tokens: count(1000, 0),
});
