import type { Route } from '@hermes/router';
import * as z from 'zod';
import type { Connection } from '../connect.js';

import { notify } from '../output.js';

const SLOW_MS = 5000;

export const queryLine = z.object({
  id: z.union([z.string(), z.number()]).nullish(),
  query: z.string(),
  history: z
    .array(
      z.object({ role: z.string(), content: z.string().nullish(), skills: z.array(z.string()).nullish() }),
    )
    .nullish(),
});

export const labelledLine = queryLine.extend({
  expected: z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(z.string())),
});

/** Resolves once the index is complete, so that what follows does not depend on timing. */
export async function waitForVectors({ catalog, call }: Connection): Promise<void> {
  const slow = setTimeout(
    () => notify("Computing the skills' vectors; they are kept for next time…"),
    SLOW_MS,
  );
  await catalog.completeIndex({}, call).finally(() => clearTimeout(slow));
}

export function routeLine(
  { catalog, call }: Connection,
  { query, history }: z.output<typeof queryLine>,
  limit: number,
): Promise<Route> {
  const messages = history?.map(({ role, content, skills }) => ({
    role,
    content: content ?? '',
    skills: skills ?? [],
  }));
  return catalog.route({ query, history: messages, limit }, call);
}
