import type { z } from 'zod';

/** JSON of that shape, or a media type for anything else. */
type Content = z.ZodType | `${string}/${string}`;

/** What the OpenAPI document says of a route. Path parameters are read from its URL. */
export interface RouteDoc {
  summary: string;
  query?: z.ZodType;
  /** Each header's name, and what it does. */
  headers?: Record<string, string>;
  body?: Content | Content[];
  /** Left out when the reply has no body. */
  reply?: Content | Content[];
  /** Of success. By default 200, or 204 with no `reply`. */
  status?: number;
  /** Needs no API key. */
  open?: boolean;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    doc?: RouteDoc;
  }
}

/** A route's options. Give it the very schemas that the handler passes to `checked`, so the two cannot drift. */
export function documented(doc: RouteDoc): { config: { doc: RouteDoc } } {
  return { config: { doc } };
}
