import type { RecordedUse } from '@hermes/proto';
import type { VNode } from 'preact';
import { capital, counted, duration, whole } from '../format.js';
import { Card } from '../ui/layout.js';
import { Badge } from '../ui/marks.js';
import { Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';

export function Latency({ recorded }: { recorded?: RecordedUse }): VNode {
  const { stages = [], turns = 0 } = recorded ?? {};
  return (
    <Card title="Latency by stage" about={turns > 0 && `The latest ${counted(turns, 'turn')}`}>
      <Table
        label="Latency by stage"
        rows={stages}
        keyOf={({ name }) => name}
        empty={<Empty title="Nothing is timed yet">Each stage of a turn is listed once it has run.</Empty>}
        columns={[
          [
            'Stage',
            ({ name, failures }) => (
              <div class="row">
                {capital(name.replaceAll('_', ' '))}{' '}
                {failures > 0 && <Badge tone="bad">{whole(failures)} failed</Badge>}
              </div>
            ),
            'wide',
          ],
          ['Count', ({ count }) => whole(count), 'figure muted extra'],
          ['Median', ({ p50Ms }) => duration(p50Ms), 'figure'],
          ['p95', ({ p95Ms }) => duration(p95Ms), 'figure'],
          ['p99', ({ p99Ms }) => duration(p99Ms), 'figure extra'],
        ]}
      />
    </Card>
  );
}
