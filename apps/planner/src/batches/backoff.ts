import type { Claim, Settlement } from '@hermes/batches';
import type { Config } from '@hermes/config';
import type { HermesError } from '@hermes/errors';

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 15_000;
const TRIES_FOR_A_FAULT = 3;

/** Whether something that the item needs is away or busy, which says nothing of the item. */
export function isOutage({ code, details }: { code: string; details?: Record<string, string> }): boolean {
  if (code !== 'model_failed') return ['unavailable', 'overloaded', 'rate_limited'].includes(code);
  const status = Number(details?.provider_status ?? 503);
  return status >= 500 || status === 408 || status === 429;
}

/** It doubles, and is spread so that items that failed together do not come back together. */
function delayAfter(setbacks: number): number {
  return Math.round(Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** setbacks) * (0.5 + Math.random() / 2));
}

/** An outage is waited out, what may be chance gets a few tries, and anything else fails at once. */
export function afterFailure(claim: Claim, error: HermesError, config: Config['batch']): Settlement {
  const { code, message, retryAfterSeconds = 0 } = error;
  const output = { failure: { code, message } };
  const now = Date.now();
  const failingSince = claim.failingSince ?? now;
  const dueAt = now + Math.max(delayAfter(claim.setbacks), Math.ceil(retryAfterSeconds * 1000));
  const outage = isOutage(error);
  const faults = claim.faults + (outage ? 0 : 1);
  const again = outage
    ? now - failingSince < config.retry_seconds * 1000
    : ['timeout', 'internal', 'conflict'].includes(code) && faults < TRIES_FOR_A_FAULT;
  if (!again) return { status: 'failed', output };
  return { status: 'pending', output, dueAt, faults, failingSince, setbacks: claim.setbacks + 1 };
}

/** It holds no worker meanwhile. */
export function awaitingApproval({ setbacks }: Claim, approvalIds: string[]): Settlement {
  const dueAt = Date.now() + delayAfter(setbacks);
  return {
    status: 'awaiting_approval',
    output: { approvalIds },
    dueAt,
    setbacks: setbacks + 1,
    failingSince: null,
  };
}

export function inDoubt(message: string): Settlement {
  return { status: 'unknown', output: { failure: { code: 'outcome_unknown', message } } };
}
