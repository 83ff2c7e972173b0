import type { VNode } from 'preact';
import { href, useAddress } from '../address.js';
import { Segments } from '../ui/controls.js';
import { Page } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { Overview } from './overview.js';
import { Versions } from './versions.js';

export function SkillPage(): VNode {
  const { id = '', tab = '' } = useAddress().params;
  const playground = (
    <a class="button" href={href('playground', { skill: id })}>
      Try in the playground
    </a>
  );
  return (
    <Page key={id} title={id} actions={playground}>
      <Segments
        label="View"
        param="tab"
        options={[
          ['', 'Overview'],
          ['versions', 'Versions'],
        ]}
      />
      {tab !== 'versions' ? (
        <Overview id={id} />
      ) : id.includes('/') ? (
        <Versions id={id} />
      ) : (
        <div class="card">
          <Empty icon="sessions" title="This skill has no versions">
            It is not published. <code>hsr publish FOLDER</code> gives a skill versions, canaries and
            rollback.
          </Empty>
        </div>
      )}
    </Page>
  );
}
