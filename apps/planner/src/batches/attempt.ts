import { approvalsOf } from '@hermes/approvals';
import { redactorOf } from '@hermes/audit';
import type { Claim, Settlement } from '@hermes/batches';
import { HermesError, toHermesError } from '@hermes/errors';
import { admitItem } from '../calls/admit.js';
import type { Parts } from '../parts.js';
import { afterFailure, awaitingApproval, inDoubt } from './backoff.js';
import { runCall } from './run-call.js';
import { runPrompt } from './run-prompt.js';
import { WriteGuard } from './write-guard.js';

/** Runs a claimed item once, and says what is to become of it. It never throws. */
export async function attemptItem(parts: Parts, claim: Claim, signal: AbortSignal): Promise<Settlement> {
  const guard = new WriteGuard(parts, claim);
  const settlement = await run(guard, claim, signal).catch((thrown: unknown) =>
    afterFailure(claim, toHermesError(signal.aborted ? signal.reason : thrown), parts.config.batch),
  );
  const { writes, doubt } = guard;
  if (doubt) return { ...inDoubt(redactorOf(parts.platform).text(doubt)), writes };
  if (claim.item.work.case !== 'call' || writes === claim.writes) return { ...settlement, writes };
  // A direct call cannot be resumed. If it told of its own failure, though, its owner may ask for it again.
  if (settlement.status === 'failed' || (guard.succeeded === 0 && settlement.status !== 'succeeded'))
    return { ...settlement, status: 'failed', dueAt: undefined, writes: guard.succeeded };
  return { ...settlement, writes };
}

async function run(guard: WriteGuard, claim: Claim, signal: AbortSignal): Promise<Settlement> {
  const { parts } = guard;
  const { work } = claim.item;
  if (claim.writes > 0 && work.case === 'call') return inDoubt('It was interrupted after a write was sent.');
  if (claim.cancelled)
    return claim.writes > 0
      ? inDoubt('It was cancelled after a write was sent.')
      : { status: 'cancelled', output: {} };
  if (work.case !== 'call' && work.case !== 'prompt')
    throw new HermesError(
      'invalid_request',
      `line ${claim.item.line}: ${work.value ?? 'it has nothing to run'}`,
    );

  const { approvalIds } = claim.output;
  const approvals = await Promise.all(approvalIds.map((id) => approvalsOf(parts.platform).get(id)));
  if (approvals.some((approval) => !approval || approval.state === 'expired'))
    throw new HermesError('approval_required', 'Nobody approved it in time.');
  if (approvals.some((approval) => approval?.state === 'pending'))
    return awaitingApproval(claim, approvalIds);

  const call = { caller: { ...claim.caller, batchId: claim.batchId }, signal };
  await admitItem(parts, call.caller, { usesModel: work.case === 'prompt' });
  await parts.refresh();
  return work.case === 'call'
    ? runCall(guard, claim, work.value, call)
    : runPrompt(guard, claim, work.value, call);
}
