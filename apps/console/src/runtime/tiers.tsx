import type { GetStatsResponse } from '@hermes/proto';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { bytes, counted, percent, short, total, whole } from '../format.js';
import { Card } from '../ui/layout.js';
import { Bar, SkillLink } from '../ui/marks.js';
import { Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';

const RESIDENTS_SHOWN = 10;

interface Figure {
  share?: number;
  of: string;
}

export function Tiers({ stats }: { stats: GetStatsResponse }): VNode {
  const { tiers, cache, residentSkills, skills, recorded } = stats;
  const { memoryCalls = 0, cacheCalls = 0, storeCalls = 0, residentBytes = 0, budgetBytes = 0 } = tiers ?? {};
  const { savedTokens = 0, promptTokens = 0, turns = 0 } = recorded ?? {};
  const all = total([memoryCalls, cacheCalls, storeCalls]);
  const hits = (calls: number): Figure =>
    all ? { share: calls / all, of: `of ${counted(all, 'call')}` } : { of: 'no calls yet' };
  const saved: Figure =
    savedTokens > 0
      ? { share: savedTokens / (savedTokens + promptTokens), of: `over ${counted(turns, 'turn')}` }
      : { of: 'none yet' };
  const filled = (used: number, budget: number): string =>
    bytes(used) + (budget ? ` of ${bytes(budget)}` : '');
  return (
    <div class="tiles">
      <Tile
        name="Memory tier"
        {...hits(memoryCalls)}
        note={`${counted(residentSkills, 'skill')} · ${filled(residentBytes, budgetBytes)}`}
      />
      <Tile
        name="Cache tier"
        {...hits(cacheCalls)}
        note={
          cache
            ? `${counted(cache.entries, 'item')} · ${filled(cache.bytes, cache.budgetBytes)}`
            : 'Its contents are not reported'
        }
      />
      <Tile name="Store tier" {...hits(storeCalls)} note={`${counted(skills, 'skill')} in the catalog`} />
      <Tile
        name="Tokens saved"
        {...saved}
        note={
          savedTokens > 0
            ? `About ${short(savedTokens)}, with ${short(promptTokens)} sent`
            : 'Against sending every skill'
        }
      />
    </div>
  );
}

function Tile({ name, share, of, note }: Figure & { name: string; note: string }): VNode {
  return (
    <section class="card padded tile" aria-label={name}>
      <h2>{name}</h2>
      <p>
        <strong>{share === undefined ? '–' : percent(share)}</strong> <span class="muted">{of}</span>
      </p>
      <Bar parts={[[share ?? 0, 'accent']]} />
      <p class="muted small">{note}</p>
    </section>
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
            {all ? 'Show fewer' : `Show all ${residents.length}`}
          </button>
        </div>
      )}
    </Card>
  );
}
