import type { Memory } from '@hermes/proto';
import type { VNode } from 'preact';
import { href, useAddress } from '../address.js';
import { capital } from '../format.js';
import { PAGE_SIZE, usePages } from '../load.js';
import { memory } from '../services.js';
import { Action } from '../ui/actions.js';
import { Search, Segments } from '../ui/controls.js';
import { Icon } from '../ui/icon.js';
import { Page } from '../ui/layout.js';
import { Badge, When } from '../ui/marks.js';
import { Empty } from '../ui/states.js';
import { PagedTable, type Column } from '../ui/table.js';

const COLUMNS: Column<Memory>[] = [
  ['Memory', (one) => <Statement {...one} />, 'wide'],
  ['Kind', ({ kind, reason }) => <Badge>{reason || kind}</Badge>, 'extra'],
  [
    'Source',
    ({ source, sessionId: session }) =>
      session ? <a href={href('chat', { session })}>{capital(source)} in a session</a> : capital(source),
    'extra muted',
  ],
  ['When', ({ at, forgottenAt }) => <When at={forgottenAt || at} />, 'extra muted'],
];

export function MemoriesPage(): VNode {
  const { q = '', show = '' } = useAddress().params;
  const forgotten = show === 'forgotten';
  const query = forgotten ? '' : q.trim();
  const pages = usePages(
    async (after, signal) => {
      const { memories, hasMore } = await memory.listMemories(
        { query, forgotten, after, limit: PAGE_SIZE },
        signal,
      );
      return { items: memories, next: (hasMore && memories.at(-1)?.id) || '' };
    },
    [query, forgotten],
  );
  const change = async (work: Promise<unknown>, news: string): Promise<string> => {
    await work;
    pages.reload();
    return news;
  };
  const field = (
    <label class="field">
      What should be remembered?
      <input name="value" required placeholder="My time zone is Europe/Lisbon" />
    </label>
  );
  const add = (
    <Action
      confirm={{ title: 'Add a memory', body: field, verb: 'Remember' }}
      run={(fields) => change(memory.addMemory({ value: fields.get('value') as string }), 'Remembered.')}
    >
      <Icon name="plus" /> Add a memory
    </Action>
  );
  const toggle = ({ id, reason }: Memory): VNode =>
    reason ? (
      <Action run={() => change(memory.restoreMemory({ id }), 'Restored.')}>Restore</Action>
    ) : (
      <Action
        class="quiet"
        run={() => change(memory.forgetMemory({ id }), 'Forgotten. You can still restore it.')}
      >
        Forget
      </Action>
    );
  const empty = query ? (
    <Empty icon="search" title="Those words recall nothing" />
  ) : forgotten ? (
    <Empty icon="memories" title="Nothing has been forgotten" />
  ) : (
    <Empty icon="memories" title="Nothing is remembered yet">
      Say “Remember that …” in a chat, or add a memory here.
    </Empty>
  );
  return (
    <Page title="Memories" about="What is remembered about you from one session to the next." actions={add}>
      <div class="row">
        {!forgotten && <Search label="Search as a request would recall" />}
        <Segments
          label="Show"
          param="show"
          options={[
            ['', 'Current'],
            ['forgotten', 'Forgotten'],
          ]}
        />
      </div>
      <PagedTable
        label="Memories"
        pages={pages}
        keyOf={({ id }) => id}
        empty={empty}
        columns={[...COLUMNS, ['', toggle]]}
      />
    </Page>
  );
}

function Statement({ subject, topic, value }: Memory): VNode {
  return (
    <>
      <p>{value}</p>
      <p class="muted small">{[subject !== 'user' && subject, topic].filter(Boolean).join(' · ')}</p>
    </>
  );
}
