import { approvalsOf } from '@hermes/approvals';
import { auditOf } from '@hermes/audit';
import type { Approval, Caller } from '@hermes/proto';
import type { Parts } from '../parts.js';

/** Takes a person's answer, which is recorded before it counts. Returns how many approvals it changed. */
export async function decide(
  { platform }: Parts,
  approvals: Approval[],
  { approve, by, via }: { approve: boolean; by: Caller; via: string },
): Promise<number> {
  const decision = approve ? 'approved' : 'denied';
  const open = approvals.filter(({ state }) => state === 'pending' || (state === 'approved' && !approve));
  await Promise.all(
    open.map(({ id, team, user, skillId, skillHash }) =>
      auditOf(platform).record(by, 'approval', skillId, {
        decision,
        approval_id: id,
        version: skillHash,
        asked_by: `${team}/${user}`,
        via,
      }),
    ),
  );
  return approvalsOf(platform).decide(
    open.map(({ id }) => id),
    decision,
    by,
  );
}
