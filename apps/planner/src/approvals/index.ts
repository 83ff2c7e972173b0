import { approvalsOf } from '@hermes/approvals';
import { auditOf } from '@hermes/audit';
import { HermesError } from '@hermes/errors';
import { requireOnePerson } from '@hermes/policy';
import { ApprovalService, type Approval, type Caller } from '@hermes/proto';
import { served, type Served, type Service } from '@hermes/rpc';
import { RUNTIME, type Parts } from '../parts.js';
import { decide } from './decide.js';

const DEFAULT_LIMIT = 100;
const MAX_LIMIT = 1000;

export async function startApprovals(parts: Parts): Promise<Served[]> {
  const { platform, config } = parts;
  const { admin_skills, allowed_skills, trusted_skills, sensitive_skills, auto_approve } = config.security;
  const policy = { admin_skills, allowed_skills, trusted_skills, sensitive_skills, auto_approve };
  // Trust and standing approvals are given in the configuration, so this is their record.
  if (platform.stays && Object.values(policy).some((list) => Object.keys(list).length > 0))
    auditOf(platform).note(RUNTIME, 'policy', 'security', policy);
  return [served(ApprovalService, createApprovalService(parts))];
}

function createApprovalService(parts: Parts): Service<typeof ApprovalService> {
  const approvals = approvalsOf(parts.platform);
  const ownerIn = (caller: Caller): Caller | undefined =>
    caller.roles.includes('admin') ? undefined : caller;

  async function get(id: string, caller: Caller): Promise<Approval> {
    const approval = await approvals.get(id);
    const owner = ownerIn(caller);
    if (approval && (!owner || (approval.team === owner.team && approval.user === owner.user)))
      return approval;
    throw new HermesError(
      'not_found',
      `There is no approval "${id}". "hsr approvals list" shows those that wait.`,
    );
  }

  return {
    async listApprovals({ batchId, limit: wanted }, { caller }) {
      if (!batchId) requireOnePerson(caller, 'list their approvals');
      const limit = Math.min(wanted || DEFAULT_LIMIT, MAX_LIMIT);
      const found = await approvals.waiting({ owner: ownerIn(caller), batchId, limit: limit + 1 });
      return { approvals: found.slice(0, limit), hasMore: found.length > limit };
    },

    getApproval: async ({ id }, { caller }) => ({ approval: await get(id, caller) }),

    async decide({ ids, batchId, approve, via }, { caller, signal }) {
      if (ids.length > 0 === Boolean(batchId) || ids.length > MAX_LIMIT)
        throw new HermesError('invalid_request', `Name either up to ${MAX_LIMIT} approvals or a batch.`);
      const answer = { approve, by: caller, via };
      if (batchId) {
        // Items that begin to wait meanwhile were not shown to the person.
        const asked = Date.now();
        for (let decided = 0; ; signal.throwIfAborted()) {
          const page = await approvals.waiting({ owner: ownerIn(caller), batchId, limit: MAX_LIMIT });
          const shown = page.filter(({ createdAt }) => createdAt <= asked);
          if (shown.length === 0) return { decided };
          decided += await decide(parts, shown, answer);
        }
      }
      const getAll = (): Promise<Approval[]> => Promise.all([...new Set(ids)].map((id) => get(id, caller)));
      const named = await getAll();
      const open = ['pending', 'approved', approve ? 'approved' : 'denied'];
      const closed = named.find(({ state }) => !open.includes(state));
      if (closed) {
        throw new HermesError(
          'conflict',
          `The approval ${closed.id} is ${closed.state}, and can no longer be decided. Make the call again for a new one.`,
        );
      }
      return { decided: await decide(parts, named, answer), approvals: await getAll() };
    },
  };
}
