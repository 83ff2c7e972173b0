import type { VersionReport } from '@hermes/proto';
import type { VNode } from 'preact';
import { percent, whole } from '../format.js';
import { useLoad } from '../load.js';
import { store } from '../services.js';
import { Card } from '../ui/layout.js';
import { Badge, When } from '../ui/marks.js';
import { Caution, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Diff } from './diff.js';
import { CanaryBanner, VersionActions } from './release-actions.js';

export function Versions({ id }: { id: string }): VNode {
  const load = useLoad((signal) => store.listVersions({ id }, signal), [id]);
  return (
    <Loaded load={load}>
      {({ release, versions, notices }) => {
        if (!release) return null;
        const { stable, canary, canaryPercent, problem } = release;
        const controls = { release, onChange: load.reload };
        const standing = ({ number }: VersionReport): VNode => (
          <div class="row">
            <strong>v{number}</strong>
            {number === stable && <Badge tone="good">stable</Badge>}
            {number === canary && <Badge tone="warn">canary at {canaryPercent}%</Badge>}
          </div>
        );
        return (
          <div class="stack">
            {[problem, ...notices].map((text) => text && <Caution>{text}</Caution>)}
            {canary > 0 && <CanaryBanner {...controls} />}
            <Card title="Versions" about={!stable && 'None is being served.'}>
              <Table
                label="Versions"
                rows={versions.toReversed()}
                keyOf={({ number }) => number}
                columns={[
                  ['Version', standing, 'wide'],
                  ['Hash', ({ hash }) => <code>{hash.slice(0, 8)}</code>, 'extra muted'],
                  ['Published', (version) => <Published {...version} />, 'extra muted'],
                  ['Calls', ({ calls }) => whole(calls), 'figure extra'],
                  ['Errors', ({ calls, errors }) => (calls ? percent(errors / calls) : '–'), 'figure'],
                  ['', ({ number }) => <VersionActions {...controls} version={number} />],
                ]}
              />
            </Card>
            {versions.length > 1 && (
              <Diff key={`${stable} ${canary}`} release={release} count={versions.length} />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function Published({ published }: VersionReport): VNode {
  return (
    <>
      {published?.at && <When at={Number(published.at.seconds) * 1000} />} by {published?.by}
    </>
  );
}
