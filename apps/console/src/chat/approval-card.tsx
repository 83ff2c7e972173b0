import type { VNode } from 'preact';
import { REFRESH_MS, useLoad } from '../load.js';
import { approvals } from '../services.js';
import { Action } from '../ui/actions.js';
import { Badge, Json, SkillLink } from '../ui/marks.js';
import { Loaded } from '../ui/states.js';

/** Shows the runtime's own record of each call, never the model's account of it. */
export function ApprovalCard({ ids, goOn }: { ids: string[]; goOn: () => void }): VNode {
  const load = useLoad(
    async (signal) => {
      const replies = await Promise.all(ids.map((id) => approvals.getApproval({ id }, signal)));
      return replies.flatMap(({ approval }) => approval ?? []);
    },
    [ids],
    REFRESH_MS,
  );
  const pending = load.data?.filter(({ state }) => state === 'pending').map(({ id }) => id) ?? [];
  const decide = async (approve: boolean): Promise<void> => {
    if (pending.length > 0) await approvals.decide({ ids: pending, approve, via: 'console' });
    goOn();
    document.querySelector('textarea')?.focus();
  };
  return (
    <div class="card padded approval" role="group" aria-label="Approval">
      <Loaded load={load}>
        {(calls) => (
          <div class="stack">
            <strong>{pending.length > 0 ? 'Waiting for your approval' : 'No longer waiting'}</strong>
            {calls.map(({ skillId, argumentsJson, state }) => (
              <div class="stack tight">
                <div class="row">
                  <SkillLink id={skillId} /> {state !== 'pending' && <Badge>{state}</Badge>}
                </div>
                <Json text={argumentsJson} />
              </div>
            ))}
            <div class="row">
              <Action class="primary" run={() => decide(true)}>
                {pending.length > 0 ? 'Approve' : 'Continue'}
              </Action>
              {pending.length > 0 && <Action run={() => decide(false)}>Deny</Action>}
            </div>
          </div>
        )}
      </Loaded>
    </div>
  );
}
