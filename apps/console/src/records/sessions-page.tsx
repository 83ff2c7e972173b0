import type { SessionInfo } from '@hermes/proto';
import type { VNode } from 'preact';
import { href, useAddress } from '../address.js';
import { Conversation, current } from '../chat/conversation.js';
import { whole } from '../format.js';
import { usePages } from '../load.js';
import { sessions } from '../services.js';
import { Action } from '../ui/actions.js';
import { Search, Segments } from '../ui/controls.js';
import { Icon } from '../ui/icon.js';
import { Page } from '../ui/layout.js';
import { Badge, When } from '../ui/marks.js';
import { Empty } from '../ui/states.js';
import { PagedTable, type Column } from '../ui/table.js';

const COLUMNS: Column<SessionInfo>[] = [
  [
    'Session',
    ({ id, title }) => (
      <a class="name clamp" href={href('chat', { session: id })}>
        {title || id}
      </a>
    ),
    'wide',
  ],
  ['Stage', ({ stage }) => <Badge tone={stage === 'active' ? 'good' : 'plain'}>{stage}</Badge>, 'extra'],
  ['Turns', ({ turnCount }) => whole(turnCount), 'figure extra'],
  ['Last used', ({ updatedAt }) => <When at={updatedAt} />, 'muted'],
];

export function SessionsPage(): VNode {
  const { q = '', stage = '' } = useAddress().params;
  const pages = usePages(
    async (after, signal) => {
      const { sessions: items, next } = await sessions.listSessions({ query: q, stage, after }, signal);
      return { items, next };
    },
    [q, stage],
  );
  const remove = ({ id, title }: SessionInfo): VNode => (
    <Action
      class="quiet square"
      label={`Delete ${title || id}`}
      confirm={{
        title: 'Delete this session?',
        body: `“${title || id}” goes for good, with its turns and files.`,
        verb: 'Delete',
        danger: true,
      }}
      run={async () => {
        await sessions.deleteSession({ id });
        if (current.value.sessionId === id) current.set(new Conversation());
        pages.reload();
        return 'The session was deleted.';
      }}
    >
      <Icon name="trash" />
    </Action>
  );
  const empty =
    q || stage ? (
      <Empty icon="search" title="No session matches" />
    ) : (
      <Empty icon="sessions" title="No sessions yet">
        <a href={href('chat')}>Start a chat</a>, and it is kept here.
      </Empty>
    );
  return (
    <Page title="Sessions" about="Your conversations, from any client.">
      <div class="row">
        <Search label="Search what was said" />
        <Segments
          label="Stage"
          param="stage"
          options={[
            ['', 'All'],
            ['active', 'Active'],
            ['idle', 'Idle'],
            ['archived', 'Archived'],
          ]}
        />
      </div>
      <PagedTable
        label="Sessions"
        pages={pages}
        keyOf={({ id }) => id}
        empty={empty}
        columns={[...COLUMNS, ['', remove]]}
      />
    </Page>
  );
}
