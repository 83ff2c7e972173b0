import type { Platform } from '@hermes/platform';
import { AuditService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';
import { pageLimit, pageOf, pageSchema } from '../http/pages.js';
import { callOf, checked } from '../http/request.js';

const text = z.string().optional();
/** Strict, as a misspelt filter would look like records that match it. */
const query = z.strictObject({
  ...{ kind: text, team: text, user: text, subject: text, trace_id: text, text, since: text, until: text },
  before: z.coerce.number().int().min(1).optional(),
  limit: pageLimit,
});

const doc = documented({
  summary: 'Search the audit record, newest first',
  query,
  reply: pageSchema(z.looseObject({ seq: z.int(), at: z.string(), kind: z.string(), hash: z.string() })),
});

export function addAuditRoutes(app: FastifyInstance, platform: Platform): void {
  const audit = createClient(AuditService, platform.peers);
  app.get('/v1/audit', doc, async (request, reply) => {
    const { trace_id: traceId, ...filter } = checked(query, request.query);
    const { lines, hasMore } = await audit.searchAudit({ ...filter, traceId }, callOf(reply));
    return pageOf(
      lines.map((line) => JSON.parse(line) as unknown),
      hasMore,
    );
  });
}
