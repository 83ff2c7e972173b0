import { approvalAsJson } from '@hermes/approvals';
import type { Platform } from '@hermes/platform';
import { ApprovalService, type Approval } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';
import { pageLimit, pageOf, pageSchema } from '../http/pages.js';
import { callOf, checked } from '../http/request.js';

interface ById {
  Params: { id: string };
}

const query = z.strictObject({
  batch_id: z.string().optional(),
  limit: pageLimit,
});
const approval = z.looseObject({
  id: z.string(),
  state: z.enum(['pending', 'approved', 'denied', 'used', 'expired']),
  skill: z.string(),
  version: z.string(),
  arguments: z.unknown(),
  expires_at: z.string(),
});
const list = pageSchema(approval);

export function addApprovalRoutes(app: FastifyInstance, platform: Platform): void {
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
    return pageOf(approvals.map(approvalAsJson), hasMore);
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
