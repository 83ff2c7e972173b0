import type { VNode } from 'preact';
import { useCaller } from '../caller.js';
import { REFRESH_MS, useLoad } from '../load.js';
import { stats } from '../services.js';
import { Page } from '../ui/layout.js';
import { Loaded } from '../ui/states.js';
import { Approvals } from './approvals.js';
import { Batches } from './batches.js';
import { Latency } from './latency.js';
import { Residents, Tiers } from './tiers.js';
import { Tokens } from './tokens.js';

export function RuntimePage(): VNode {
  const { isAdmin } = useCaller();
  const about = isAdmin
    ? 'All teams and all replicas, kept up to date.'
    : 'Your own use. Admins also see the tiers and latency.';
  return (
    <Page title="Runtime" about={about}>
      {isAdmin && <Stats />}
      <Approvals />
      <div class="split even">
        <Tokens />
        <Batches />
      </div>
    </Page>
  );
}

function Stats(): VNode {
  const load = useLoad((signal) => stats.getStats({}, signal), [], REFRESH_MS);
  return (
    <Loaded load={load}>
      {(data) => (
        <div class="stack">
          <Tiers stats={data} />
          <div class="split even">
            <Latency recorded={data.recorded} />
            <Residents stats={data} />
          </div>
        </div>
      )}
    </Loaded>
  );
}
