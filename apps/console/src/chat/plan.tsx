import { Tier, type PlanStep } from '@hermes/proto';
import type { VNode } from 'preact';
import { duration } from '../format.js';
import { Icon, type IconName } from '../ui/icon.js';
import { Badge, Json } from '../ui/marks.js';

const MARKS: Record<string, IconName> = { succeeded: 'check', failed: 'close', unknown: 'warning' };

export function StepMark({ state }: { state: string }): VNode {
  return (
    <span class={`step-mark ${state}`} role="img" aria-label={state} title={state}>
      {state !== 'running' && <Icon name={MARKS[state] ?? 'dash'} />}
    </span>
  );
}

export function TierBadge({ tier }: { tier?: Tier }): VNode | null {
  if (!tier) return null;
  const tone = tier === Tier.MEMORY ? 'good' : tier === Tier.CACHE ? 'info' : 'plain';
  return <Badge tone={tone}>from {Tier[tier]?.toLowerCase()}</Badge>;
}

export function Plan({ steps }: { steps: PlanStep[] }): VNode {
  return (
    <ol class="plan">
      {steps.map(({ number, name, intent, after, state, tier, milliseconds, argumentsJson, summary }) => (
        <li key={number}>
          <details>
            <summary>
              <StepMark state={state} />
              <span class="name">
                {intent?.action}
                {(name || after.length > 0) && (
                  <span class="muted small">
                    {name && ` as ${name}`}
                    {after.length > 0 && ` after ${after.join(', ')}`}
                  </span>
                )}
              </span>
              <span class="muted small figure end">{milliseconds ? duration(milliseconds) : state}</span>
            </summary>
            <div class="stack tight">
              <TierBadge tier={tier} />
              <Json text={argumentsJson} />
              {summary && <pre>{summary}</pre>}
            </div>
          </details>
        </li>
      ))}
    </ol>
  );
}
