import { approvalAsJson } from '@hermes/approvals';
import { ApprovalService, type Approval } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from './documented.js';
import { callOf, checked, type Door } from './request.js';

interface ById {
  Params: { id: string };
}

const query = z.strictObject({
  batch_id: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(1000).optional(),
});
const approval = z.looseObject({
  id: z.string(),
  state: z.enum(['pending', 'approved', 'denied', 'used', 'expired']),
  skill: z.string(),
  version: z.string(),
  arguments: z.unknown(),
  expires_at: z.string(),
});
const list = z.object({ object: z.literal('list'), data: z.array(approval), has_more: z.boolean() });

export async function addApprovalRoutes(app: FastifyInstance, { platform }: Door): Promise<void> {
  const service = createClient(ApprovalService, platform.peers);
  // A decision has no body, whatever content type its client sends by habit.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer', bodyLimit: 4096 }, (_request, _body, done) =>
    done(null),
  );

  const listDoc = documented({ summary: 'List the calls that wait for approval', query, reply: list });
  app.get('/v1/approvals', listDoc, async (request, reply) => {
    const { batch_id: batchId, limit } = checked(query, request.query);
    const { approvals, hasMore } = await service.listApprovals({ batchId, limit }, callOf(reply));
    return { object: 'list', data: approvals.map(approvalAsJson), has_more: hasMore };
  });

  const getDoc = documented({ summary: 'Show an approval', reply: approval });
  app.get<ById>('/v1/approvals/:id', getDoc, async ({ params: { id } }, reply) =>
    approvalAsJson((await service.getApproval({ id }, callOf(reply))).approval as Approval),
  );

  for (const [verb, summary] of Object.entries({ approve: 'Approve a call', deny: 'Deny a call' })) {
    app.post<ById>(
      `/v1/approvals/:id/${verb}`,
      documented({ summary, reply: approval }),
      async ({ params }, reply) => {
        const answer = { ids: [params.id], approve: verb === 'approve', via: 'http' };
        return approvalAsJson((await service.decide(answer, callOf(reply))).approvals[0] as Approval);
      },
    );
  }
}
