// The one shape of a list, which is OpenAI's.
import * as z from 'zod';

export const pageLimit = z.coerce.number().int().min(1).max(1000).optional();

export function pageSchema(item: z.ZodType): z.ZodObject {
  return z.object({ object: z.literal('list'), data: z.array(item), has_more: z.boolean() });
}

export function pageOf(data: unknown[], hasMore: boolean): object {
  return { object: 'list', data, has_more: hasMore };
}
