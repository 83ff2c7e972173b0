import type { VNode } from 'preact';
import { href, useAddress } from '../address.js';
import { useCaller } from '../caller.js';
import { capital, counted, DAY_MS } from '../format.js';
import { PAGE_SIZE, usePages } from '../load.js';
import { audit } from '../services.js';
import { Action } from '../ui/actions.js';
import { Search, Select } from '../ui/controls.js';
import { Facts, Page } from '../ui/layout.js';
import { Badge, Json } from '../ui/marks.js';
import { Empty } from '../ui/states.js';
import { PagedTable, type Column } from '../ui/table.js';

const KINDS =
  'approval batch call decision gap grant intent key memory plan policy publish release result session trust';
/** For the one line that stands for a record: hashes and ids are left out, and these come first. */
const OPAQUE = /^\w*[0-9a-f-]{16}$/;
const TELLING = ['outcome', 'arguments'];
const TIME = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

type Entry = Record<'at' | 'kind' | 'team' | 'user' | 'key_id' | 'trace_id' | 'subject', string> & {
  seq: number;
  detail: object;
};

const COLUMNS: Column<Entry>[] = [
  ['Time', ({ at }) => <time dateTime={at}>{TIME.format(new Date(at))}</time>, 'muted extra top'],
  ['Kind', ({ kind }) => <Badge>{kind}</Badge>, 'top'],
  ['Record', (entry) => <Details {...entry} />, 'wide'],
  ['By', ({ team, user }) => [team, user].filter(Boolean).join('/'), 'muted extra top'],
];

export function AuditPage(): VNode {
  const { q = '', kind = '', user = '', days = '' } = useAddress().params;
  const { isAdmin } = useCaller();
  const pages = usePages(
    async (after, signal) => {
      const since = Number(days) ? new Date(Date.now() - Number(days) * DAY_MS).toISOString() : '';
      const words = /^[0-9a-f]{32}$/.test(q) ? { traceId: q } : { text: q.trim() };
      const [name, team] = user
        .trim()
        .split(/\/(.*)/, 2)
        .reverse();
      const request = { ...words, kind, team, user: name, since, before: Number(after), limit: PAGE_SIZE };
      const { lines, hasMore } = await audit.searchAudit(request, signal);
      const items = lines.map((line) => JSON.parse(line) as Entry);
      return { items, next: hasMore ? String(items.at(-1)?.seq) : '' };
    },
    [q, kind, user, days],
  );
  const kinds = KINDS.split(' ').map((name): [string, string] => [name, capital(name)]);
  const empty =
    q || kind || user || days ? (
      <Empty icon="search" title="No record matches" />
    ) : (
      <Empty icon="audit" title="Nothing is recorded yet">
        Requests, skill calls, approvals and releases are listed as they happen.
      </Empty>
    );
  return (
    <Page
      title="Audit"
      about={isAdmin ? 'Who did what, newest first.' : 'What was done in your name, newest first.'}
      actions={isAdmin && <Action run={verify}>Verify the chain</Action>}
    >
      <div class="row">
        <Search label="Search text or a trace id" />
        {isAdmin && <Search label="User, or team/user" param="user" />}
        <Select label="Kind" param="kind" options={[['', 'Any kind'], ...kinds]} />
        <Select
          label="Time"
          param="days"
          options={[
            ['', 'Any time'],
            ['1', 'Last 24 hours'],
            ['7', 'Last 7 days'],
            ['30', 'Last 30 days'],
          ]}
        />
      </div>
      <PagedTable
        label="Audit records"
        pages={pages}
        columns={COLUMNS}
        keyOf={({ seq }) => seq}
        empty={empty}
      />
    </Page>
  );
}

async function verify(): Promise<string> {
  const { records, problem } = await audit.verifyAudit({});
  if (problem) throw new Error(problem);
  return `The chain is intact: ${counted(records, 'record')}.`;
}

function Details({ seq, at, team, user, subject, detail, key_id: key, trace_id: trace }: Entry): VNode {
  const gist = Object.entries(detail)
    .filter(([, value]) => value !== '' && typeof value !== 'object' && !OPAQUE.test(String(value)))
    .sort(([a], [b]) => Number(TELLING.includes(b)) - Number(TELLING.includes(a)))
    .map(([name, value]) => `${name}: ${value}`);
  return (
    <details>
      <summary class="clamp">
        <span class="name">{subject}</span> <span class="muted">{gist.join(' · ')}</span>
      </summary>
      <div class="stack tight">
        <Json text={JSON.stringify(detail)} />
        <Facts
          of={{
            Record: `${seq}, at ${at}, by ${team}/${user}`,
            Key: key,
            Trace: trace && <a href={href('audit', { q: trace })}>{trace}</a>,
          }}
        />
      </div>
    </details>
  );
}
