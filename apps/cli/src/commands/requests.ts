import type { Route } from '@hermes/router';
import { isRecord, withKeysAmong } from '@hermes/skill-format';
import * as z from 'zod';
import type { Connection } from '../connect.js';
import { notify } from '../output.js';

const SLOW_MS = 5000;

/** Other keys are the user's own, so one of ours in another letter case would be passed over in silence. */
function inAnyCase<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  return z.preprocess((value) => (isRecord(value) ? withKeysAmong(known, value) : value), z.object(shape));
}

const ids = z.preprocess(
  (value) => (typeof value === 'string' ? [value].filter(Boolean) : value),
  z.array(z.string()),
);
const message = inAnyCase({
  role: z.string().trim().toLowerCase(),
  content: z.string().nullish(),
  skills: ids.nullish(),
});
const exactNumber = z.number().max(Number.MAX_SAFE_INTEGER, 'too large to keep exactly; put it in quotes');
const request = {
  id: z.union([z.string(), exactNumber]).nullish(),
  query: z.string(),
  history: z.array(message).nullish(),
};

export const queryLine = inAnyCase(request);
export const labelledLine = inAnyCase({ ...request, expected: ids });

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
