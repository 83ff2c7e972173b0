import type { Release } from '@hermes/proto';
import type { VNode } from 'preact';
import { href } from '../address.js';
import { PAGE_SIZE, useLoad, usePages } from '../load.js';
import { store } from '../services.js';
import { Badge } from '../ui/marks.js';
import { Empty, Loaded } from '../ui/states.js';
import { PagedTable, type Column } from '../ui/table.js';

const COLUMNS: Column<Release>[] = [
  [
    'Skill',
    ({ id, problem }) => (
      <>
        <a class="name" href={href('skill', { id, tab: 'versions' })}>
          {id}
        </a>
        {problem && <p class="failed small">{problem}</p>}
      </>
    ),
    'wide',
  ],
  ['Shared with', ({ sharedWith }) => sharedWith.join(', '), 'extra muted'],
  ['Stable', ({ stable }) => (stable ? `v${stable}` : <Badge>unpublished</Badge>)],
  [
    'Canary',
    ({ canary, canaryPercent }) =>
      canary > 0 && <Badge tone="warn">{`v${canary} at ${canaryPercent}%`}</Badge>,
  ],
];

/** The published skills that the caller manages, with problems and canaries first. */
export function Releases({ query }: { query: string }): VNode {
  const load = useLoad(async (signal) => {
    const urgency = ({ problem, canary }: Release): number => (problem ? 2 : canary ? 1 : 0);
    return (await store.listReleases({}, signal)).releases.sort((a, b) => urgency(b) - urgency(a));
  }, []);
  return <Loaded load={load}>{(all) => <Matching all={all} query={query.trim().toLowerCase()} />}</Loaded>;
}

function Matching({ all, query }: { all: Release[]; query: string }): VNode {
  const pages = usePages(
    async (after) => {
      const found = all.filter(({ id }) => id.toLowerCase().includes(query));
      const end = Number(after) + PAGE_SIZE;
      return { items: found.slice(Number(after), end), next: end < found.length ? String(end) : '' };
    },
    [query],
  );
  const empty = query ? (
    <Empty icon="search" title="No release matches" />
  ) : (
    <Empty icon="skills" title="Nothing is published">
      <code>hsr publish FOLDER</code> gives a skill versions, canaries and rollback.
    </Empty>
  );
  return <PagedTable label="Releases" pages={pages} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />;
}
