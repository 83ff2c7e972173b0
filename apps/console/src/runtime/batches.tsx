import type { Batch } from '@hermes/proto';
import type { VNode } from 'preact';
import { useCaller } from '../caller.js';
import { total, whole } from '../format.js';
import { REFRESH_MS, useLoad } from '../load.js';
import { batches } from '../services.js';
import { Action } from '../ui/actions.js';
import { Card } from '../ui/layout.js';
import { Badge, Bar, When } from '../ui/marks.js';
import { Empty, Loaded } from '../ui/states.js';

const LATEST = 20;
const COLOURS = {
  succeeded: 'accent',
  failed: 'bad',
  unknown: 'bad',
  awaiting_approval: 'series-3',
  cancelled: 'faint',
};

export function Batches(): VNode {
  const { isAdmin } = useCaller();
  const load = useLoad(
    (signal) => batches.listBatches({ all: isAdmin, limit: LATEST }, signal),
    [],
    REFRESH_MS,
  );
  return (
    <Card title="Batches" about={load.data?.batches.length === LATEST && `The latest ${LATEST}`}>
      <Loaded load={load}>
        {({ batches: list }) =>
          list.length === 0 ? (
            <Empty title="No batches yet">
              Run a file of prompts or calls with <code>hsr batch</code>.
            </Empty>
          ) : (
            <ul class="entries">
              {list.map((batch) => (
                <Progress key={batch.id} batch={batch} onChange={load.reload} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function Progress({ batch, onChange }: { batch: Batch; onChange: () => void }): VNode {
  const { id, name, team, user, status, counts, createdAt, delayedBy } = batch;
  const all = total(Object.values(counts));
  const left = total(['pending', 'running', 'awaiting_approval'].map((state) => counts[state] ?? 0));
  const tally = Object.entries(counts).flatMap(([state, count]) =>
    count ? `${whole(count)} ${state.replace('_', ' ')}` : [],
  );
  const cancel = async (): Promise<string> => {
    await batches.cancelBatch({ id }).finally(onChange);
    return 'The batch is cancelled.';
  };
  return (
    <li class="stack tight">
      <div class="row">
        <span class="name" title={id}>
          {name || id}
        </span>
        <Badge tone={status === 'running' ? 'info' : 'plain'}>{status}</Badge>
        <span class="figure end">
          {whole(all - left)} of {whole(all)}
        </span>
        {status === 'running' && (
          <Action
            class="quiet"
            label={`Cancel ${name || id}`}
            run={cancel}
            confirm={{
              title: 'Cancel this batch?',
              body: 'Items that are running finish. The rest never run.',
              verb: 'Cancel the batch',
              danger: true,
            }}
          >
            Cancel
          </Action>
        )}
      </div>
      <Bar
        parts={Object.entries(COLOURS).map(([state, colour]) => [(counts[state] ?? 0) / (all || 1), colour])}
      />
      <p class="muted small">
        {[...tally, `${team}/${user}`].join(' · ')} · <When at={createdAt} />
      </p>
      {delayedBy && <p class="muted small">Delayed: {delayedBy}</p>}
    </li>
  );
}
