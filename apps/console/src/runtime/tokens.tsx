import type { UserUsage } from '@hermes/proto';
import type { VNode } from 'preact';
import { useAddress } from '../address.js';
import { DAY_MS, short } from '../format.js';
import { useLoad } from '../load.js';
import { planner } from '../services.js';
import { Select } from '../ui/controls.js';
import { Card } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';

/** Rarely, as it sums every turn of the period. */
const REFRESH_MS = 60_000;

export function Tokens(): VNode {
  const days = Number(useAddress().params.days) || 1;
  const load = useLoad(
    (signal) => planner.getUsage({ since: Date.now() - days * DAY_MS }, signal),
    [days],
    REFRESH_MS,
  );
  const period = (
    <Select
      label="Period"
      param="days"
      options={[
        ['', 'Last 24 hours'],
        ['7', 'Last 7 days'],
        ['30', 'Last 30 days'],
      ]}
    />
  );
  return (
    <Card title="Tokens by team" actions={period}>
      <Loaded load={load}>
        {({ users }) => (
          <Table
            label="Tokens by team"
            rows={byTeam(users)}
            keyOf={({ team }) => team}
            empty={<Empty title="No turns in this period" />}
            columns={[
              ['Team', ({ team }) => team, 'wide name'],
              ['Turns', ({ turns }) => short(turns), 'figure muted extra'],
              ['Sent', ({ promptTokens }) => short(promptTokens), 'figure'],
              ['Cached', ({ cachedTokens }) => short(cachedTokens), 'figure'],
              ['Written', ({ completionTokens }) => short(completionTokens), 'figure'],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function byTeam(users: UserUsage[]): UserUsage[] {
  const teams = new Map<string, UserUsage>();
  for (const usage of users) {
    const sum = teams.get(usage.team);
    if (!sum) teams.set(usage.team, { ...usage });
    else
      for (const field of ['turns', 'promptTokens', 'cachedTokens', 'completionTokens'] as const)
        sum[field] += usage[field];
  }
  return [...teams.values()].sort((a, b) => b.promptTokens - a.promptTokens);
}
