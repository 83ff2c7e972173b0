import type { VNode } from 'preact';
import { setParams, useAddress } from '../address.js';
import { useLoad } from '../load.js';
import { catalog } from '../services.js';
import { Search } from '../ui/controls.js';
import { Card, Page } from '../ui/layout.js';
import { Badge, Confidence, SkillLink } from '../ui/marks.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { WhyNot } from './why-not.js';

const RANKED = 10;

export function PlaygroundPage(): VNode {
  const { q = '', skill = '' } = useAddress().params;
  return (
    <Page title="Playground" about="See how a request is routed. No skill runs, and no turn is taken.">
      <div class="row">
        <Search label="A request, as a user would write it" />
        <Search label="The skill that you expected" param="skill" />
      </div>
      {q.trim() ? (
        <div class="split even">
          <Card title="Why was my skill not used?">
            {skill.trim() ? (
              <WhyNot query={q} id={skill.trim()} />
            ) : (
              <Empty title="Name the skill that you expected">
                Or choose “Why?” beside one in the ranking.
              </Empty>
            )}
          </Card>
          <Ranking query={q} />
        </div>
      ) : (
        <div class="card">
          <Empty icon="playground" title="Why was my skill not used?">
            Write a request to see which skills the model would be offered. Name a skill to learn what stood
            in its way.
          </Empty>
        </div>
      )}
    </Page>
  );
}

function Ranking({ query }: { query: string }): VNode {
  const load = useLoad((signal) => catalog.route({ query, limit: RANKED }, signal), [query]);
  const why = ({ id }: { id: string }): VNode => (
    <button class="button quiet" aria-label={`Why? ${id}`} onClick={() => setParams({ skill: id })}>
      Why?
    </button>
  );
  return (
    <Card title="Ranking">
      <Loaded load={load}>
        {({ ranked, selected }) => (
          <Table
            label="Ranking"
            rows={ranked}
            keyOf={({ id }) => id}
            empty={<Empty title="No skill matches this request" />}
            columns={[
              [
                'Skill',
                ({ id }) => (
                  <div class="row">
                    <SkillLink id={id} /> {selected.includes(id) && <Badge tone="good">offered</Badge>}
                  </div>
                ),
                'wide',
              ],
              [
                'Confidence',
                ({ id, confidence }) => <Confidence value={confidence} selected={selected.includes(id)} />,
              ],
              ['', why],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
