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
  return useCaller().isAdmin ? (
    <Everything />
  ) : (
    <Page title="Runtime" about="Your own use. Admins also see the tiers and latency.">
      <Approvals />
      <Tokens />
      <Batches />
    </Page>
  );
}

function Everything(): VNode {
  const load = useLoad((signal) => stats.getStats({}, signal), [], REFRESH_MS);
  const { data } = load;
  return (
    <Page title="Runtime" about="All teams and all replicas, kept up to date.">
      <Loaded load={load}>{(loaded) => <Tiers stats={loaded} />}</Loaded>
      <Approvals />
      <div class="split even">
        <div class="stack">
          <Tokens />
          {data && <Latency recorded={data.recorded} />}
        </div>
        <div class="stack">
          <Batches />
          {data && <Residents stats={data} />}
        </div>
      </div>
    </Page>
  );
}
