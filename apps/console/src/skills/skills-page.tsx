import type { Warning } from '@hermes/proto';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useAddress } from '../address.js';
import { counted } from '../format.js';
import { useLoad, usePages } from '../load.js';
import { catalog } from '../services.js';
import { Search, Segments } from '../ui/controls.js';
import { Page } from '../ui/layout.js';
import { SkillLink } from '../ui/marks.js';
import { Caution, Empty } from '../ui/states.js';
import { PagedTable, type Column } from '../ui/table.js';
import { EffectBadge, kindOf, TroubleBadges } from './badges.js';
import { findSkills, type Found } from './find.js';
import { Releases } from './releases.js';
import { Warnings } from './warnings.js';

const COLUMNS: Column<Found>[] = [
  [
    'Skill',
    ({ skill, unavailable }) => (
      <>
        <div class="row">
          <SkillLink id={skill.id} />
          <TroubleBadges {...{ skill, unavailable }} />
        </div>
        <p class="muted clamp">{skill.description}</p>
      </>
    ),
    'wide',
  ],
  ['Kind', ({ skill }) => kindOf(skill), 'extra muted'],
  ['Effect', ({ skill }) => <EffectBadge skill={skill} />],
];

export function SkillsPage(): VNode {
  const { q = '', show = '' } = useAddress().params;
  const { data: size } = useLoad((signal) => catalog.measureCatalog({}, signal), []);
  return (
    <Page title="Skills" about={size ? `${counted(size.skills, 'skill')} on offer to you.` : '\u00a0'}>
      <div class="row">
        <Search label={show ? 'Search by name' : 'Search by name or purpose'} />
        <Segments
          label="Show"
          param="show"
          options={[
            ['', 'All'],
            ['warnings', 'With warnings'],
            ['releases', 'Releases'],
          ]}
        />
      </div>
      {show === 'releases' ? <Releases query={q} /> : <Catalog query={q} troubled={show === 'warnings'} />}
    </Page>
  );
}

function Catalog({ query, troubled }: { query: string; troubled: boolean }): VNode {
  const [problems, setProblems] = useState<Warning[]>([]);
  const pages = usePages(
    async (after, signal) => {
      const page = await findSkills({ query, troubled, after }, signal);
      if (!after) setProblems(page.problems);
      return page;
    },
    [query, troubled],
  );
  const empty = query ? (
    <Empty icon="search" title="No skill matches">
      Try other words, or a part of its name.
    </Empty>
  ) : troubled ? (
    <Empty icon="check" title="No skill has a warning" />
  ) : (
    <Empty icon="skills" title="No skills yet">
      Serve a folder of them with <code>hsr serve --skills FOLDER</code>, or publish one with{' '}
      <code>hsr publish</code>.
    </Empty>
  );
  return (
    <>
      {problems.length > 0 && (
        <Caution>
          <details open={troubled}>
            <summary>{counted(problems.length, 'problem')} in loading skills</summary>
            <Warnings list={problems} />
          </details>
        </Caution>
      )}
      <PagedTable
        label="Skills"
        pages={pages}
        columns={COLUMNS}
        keyOf={({ skill }) => skill.id}
        empty={empty}
      />
    </>
  );
}
