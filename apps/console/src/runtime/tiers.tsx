import type { GetStatsResponse } from '@hermes/proto';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { bytes, counted, percent, total, whole } from '../format.js';
import { Card } from '../ui/layout.js';
import { Bar, SkillLink } from '../ui/marks.js';
import { Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';

const RESIDENTS_SHOWN = 7;

export function Tiers({ stats }: { stats: GetStatsResponse }): VNode {
  const { tiers, cache, residentSkills, skills } = stats;
  const { memoryCalls = 0, cacheCalls = 0, storeCalls = 0, residentBytes = 0, budgetBytes = 0 } = tiers ?? {};
  const all = total([memoryCalls, cacheCalls, storeCalls]);
  const filled = (used: number, budget: number): string =>
    bytes(used) + (budget ? ` of ${bytes(budget)}` : '');
  const tile = (name: string, calls: number, holds: string): VNode => (
    <section class="card padded tile" aria-label={`${name} tier`}>
      <h2>{name} tier</h2>
      <p>
        <strong>{all ? percent(calls / all) : '–'}</strong>{' '}
        <span class="muted">
          {all ? `hit rate, ${whole(calls)} of ${counted(all, 'call')}` : 'no calls yet'}
        </span>
      </p>
      <Bar parts={[[all && calls / all, 'accent']]} />
      <p class="muted small">{holds}</p>
    </section>
  );
  return (
    <div class="tiles">
      {tile(
        'Memory',
        memoryCalls,
        `${counted(residentSkills, 'skill')} · ${filled(residentBytes, budgetBytes)}`,
      )}
      {tile(
        'Cache',
        cacheCalls,
        cache
          ? `${counted(cache.entries, 'item')} · ${filled(cache.bytes, cache.budgetBytes)}`
          : 'Its contents are not reported',
      )}
      {tile('Store', storeCalls, `${counted(skills, 'skill')} in the catalog`)}
    </div>
  );
}

export function Residents({ stats: { residents, executors } }: { stats: GetStatsResponse }): VNode {
  const [all, setAll] = useState(false);
  return (
    <Card title="In memory" about={`Largest first, on ${counted(executors, 'executor')}`}>
      <Table
        label="Skills in memory"
        rows={all ? residents : residents.slice(0, RESIDENTS_SHOWN)}
        keyOf={({ id }) => id}
        empty={<Empty title="No skill is in memory">One is loaded when a request needs it.</Empty>}
        columns={[
          ['Skill', ({ id }) => (id.startsWith('mcp:') ? id : <SkillLink id={id} />), 'wide'],
          ['Sandboxes', ({ sandboxes }) => whole(sandboxes), 'figure'],
          ['Size', (resident) => bytes(resident.bytes), 'figure'],
        ]}
      />
      {residents.length > RESIDENTS_SHOWN && (
        <div class="card-foot">
          <button class="button quiet" onClick={() => setAll(!all)}>
            {all ? 'Show fewer' : `Show ${residents.length}`}
          </button>
        </div>
      )}
    </Card>
  );
}
