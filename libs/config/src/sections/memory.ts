import * as z from 'zod';
import { count, section, share } from '../values.js';

export const memory = section({
  session_ttl_seconds: count(7200),
  long_term_store: z.string().min(1).default('sqlite+vector'),
  retriever_top_k: count(5),
  retriever_threshold: share(0.65),
});
