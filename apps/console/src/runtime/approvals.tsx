import type { Approval } from '@hermes/proto';
import type { VNode } from 'preact';
import { href } from '../address.js';
import { useCaller } from '../caller.js';
import { REFRESH_MS, useLoad } from '../load.js';
import { approvals } from '../services.js';
import { Action } from '../ui/actions.js';
import { Card } from '../ui/layout.js';
import { Json, SkillLink, When } from '../ui/marks.js';
import { Loaded } from '../ui/states.js';

const OLDEST = 10;

export function Approvals(): VNode {
  const load = useLoad((signal) => approvals.listApprovals({ limit: OLDEST }, signal), [], REFRESH_MS);
  return (
    <Card title="Pending approvals" about={load.data?.hasMore && `The oldest ${OLDEST}. More are waiting.`}>
      <Loaded load={load}>
        {({ approvals: list }) =>
          list.length === 0 ? (
            <p class="padded muted">No call is waiting for a person.</p>
          ) : (
            <ul class="entries">
              {list.map((approval) => (
                <Pending key={approval.id} approval={approval} onChange={load.reload} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function Pending({ approval, onChange }: { approval: Approval; onChange: () => void }): VNode {
  const { id, skillId, argumentsJson, team, user, sessionId, batchId, expiresAt } = approval;
  const caller = useCaller();
  const decide = async (approve: boolean): Promise<string> => {
    await approvals.decide({ ids: [id], approve, via: 'console' }).finally(onChange);
    if (!approve) return 'Denied.';
    return batchId ? 'Approved.' : 'Approved. It runs when its turn goes on, or the call is made again.';
  };
  const ownSession = sessionId && !batchId && team === caller.team && user === caller.user;
  return (
    <li class="stack tight">
      <div class="row">
        <SkillLink id={skillId} />
        <span class="muted">
          for {team}/{user}
          {batchId && ' in a batch'}
          {ownSession && (
            <>
              {' '}
              in <a href={href('chat', { session: sessionId })}>a session</a>
            </>
          )}
          , expires <When at={expiresAt} />
        </span>
        <div class="row end">
          <Action run={() => decide(false)}>Deny</Action>
          <Action class="primary" run={() => decide(true)}>
            Approve
          </Action>
        </div>
      </div>
      <Json text={argumentsJson} />
    </li>
  );
}
