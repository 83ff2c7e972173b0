import { AuditService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../routes/documented.js';
import { callOf, checked, type Door } from '../routes/request.js';

const text = z.string().optional();
/** Strict, as a misspelt filter would look like records that match it. */
const query = z.strictObject({
  ...{ kind: text, team: text, user: text, subject: text, trace_id: text, text, since: text, until: text },
  before: z.coerce.number().int().min(1).optional(),
  limit: z.coerce.number().int().min(1).max(1000).optional(),
});

const doc = documented({
  summary: 'Search the audit record, newest first',
  query,
  reply: z.object({
    object: z.literal('list'),
    data: z.array(z.looseObject({ seq: z.int(), at: z.string(), kind: z.string(), hash: z.string() })),
    has_more: z.boolean(),
  }),
});

export async function addAuditRoutes(app: FastifyInstance, { platform }: Door): Promise<void> {
  const audit = createClient(AuditService, platform.peers);
  app.get('/v1/audit', doc, async (request, reply) => {
    const { trace_id: traceId, ...filter } = checked(query, request.query);
    const { lines, hasMore } = await audit.searchAudit({ ...filter, traceId }, callOf(reply));
    return { object: 'list', data: lines.map((line) => JSON.parse(line) as unknown), has_more: hasMore };
  });
}
