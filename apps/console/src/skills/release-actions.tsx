import type { MessageInitShape } from '@bufbuild/protobuf';
import type { ChangeReleaseRequestSchema, Release } from '@hermes/proto';
import type { VNode } from 'preact';
import { useCaller } from '../caller.js';
import { store } from '../services.js';
import { Action } from '../ui/actions.js';

const USUAL_PERCENT = 10;

interface Controls {
  release: Release;
  onChange: () => void;
}

type Change = MessageInitShape<typeof ChangeReleaseRequestSchema>['change'];

async function apply({ release: { id }, onChange }: Controls, change: Change): Promise<string> {
  const { release, notices } = await store.changeRelease({ id, change }).finally(onChange);
  const { stable, canary, canaryPercent } = release as Release;
  const now = canary ? `v${canary} serves ${canaryPercent}% of users.` : `v${stable} serves everyone.`;
  return [now, ...notices].join(' ');
}

function useIsPublisher(): boolean {
  const { isAdmin, roles } = useCaller();
  return isAdmin || roles.includes('publisher');
}

export function CanaryBanner(controls: Controls): VNode {
  const { stable, canary, canaryPercent } = controls.release;
  const promoting = {
    title: `Promote v${canary}?`,
    body: `It replaces v${stable} for everyone.`,
    verb: 'Promote',
  };
  return (
    <div class="card padded row">
      <p>
        <strong>v{canary} is a canary</strong> for {canaryPercent}% of users. The rest get v{stable}.
      </p>
      {useIsPublisher() && (
        <div class="row end">
          <CanaryAction {...controls} version={canary} words="Change share" />
          <Action run={() => apply(controls, { case: 'canary', value: { percent: 0 } })}>End canary</Action>
          <Action
            class="primary"
            confirm={promoting}
            run={() => apply(controls, { case: 'promote', value: true })}
          >
            Promote
          </Action>
        </div>
      )}
    </div>
  );
}

export function VersionActions({ version, ...controls }: Controls & { version: number }): VNode | null {
  const { stable, canary } = controls.release;
  if (!useIsPublisher() || version === stable || version === canary) return null;
  const verb = version < stable ? 'Roll back' : 'Release';
  const title = version < stable ? `Roll back to v${version}` : `Release v${version}`;
  const body = `Everyone gets v${version}${canary ? ', and the canary ends' : ''}.`;
  return (
    <div class="actions">
      {stable > 0 && <CanaryAction {...controls} version={version} words="Canary" />}
      <Action
        label={title}
        confirm={{ title: `${title}?`, body, verb }}
        run={() => apply(controls, { case: 'rollback', value: String(version) })}
      >
        {verb}
      </Action>
    </div>
  );
}

function CanaryAction({ version, words, ...controls }: Controls & { version: number; words: string }): VNode {
  const share = controls.release.canaryPercent || USUAL_PERCENT;
  const body = (
    <label class="field">
      Percent of users
      <input name="percent" type="number" min={1} max={100} defaultValue={String(share)} required />
    </label>
  );
  const run = (fields: FormData): Promise<string> =>
    apply(controls, {
      case: 'canary',
      value: { percent: Number(fields.get('percent')), version: String(version) },
    });
  return (
    <Action
      label={`${words}: v${version}`}
      confirm={{ title: `Serve v${version} as a canary`, body, verb: 'Serve' }}
      run={run}
    >
      {words}
    </Action>
  );
}
