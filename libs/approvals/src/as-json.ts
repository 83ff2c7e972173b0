import type { Approval } from '@hermes/proto';

/** An approval as the HTTP routes and `hsr approvals list --json` give it. */
export function approvalAsJson(approval: Approval): object {
  const { id, state, team, user } = approval;
  return {
    ...{ id, state, team, user },
    skill: approval.skillId,
    version: approval.skillHash,
    arguments: JSON.parse(approval.argumentsJson) as unknown,
    session_id: approval.sessionId || null,
    batch_id: approval.batchId || null,
    created_at: new Date(approval.createdAt).toISOString(),
    expires_at: new Date(approval.expiresAt).toISOString(),
    decided_by: approval.decidedBy || null,
  };
}
