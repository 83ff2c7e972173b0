import type { ConsideredSkill } from '@hermes/proto';
import type { VNode } from 'preact';
import { href } from '../address.js';
import { counted, percent, short, total, whole } from '../format.js';
import { Badge, Bar, Confidence, SkillLink } from '../ui/marks.js';
import { Plan, TierBadge } from './plan.js';
import { savingOf, type Turn } from './turn.js';

const ZONES = {
  system: 'System',
  skills: 'Skills',
  memory: 'Memory',
  recent: 'Conversation',
  results: 'Results',
};
const PLANNERS: Record<string, string> = { rule: 'by a trigger', model: 'by the model' };

/** What lay behind one turn. */
export function Inspector({ turn }: { turn: Turn }): VNode {
  const { explanation, steps, plannedBy = '', state } = turn;
  return (
    <div class="inspector">
      {explanation ? (
        <>
          <Saving turn={turn} />
          <Considered turn={turn} skills={explanation.considered} />
        </>
      ) : (
        <section class="muted">
          {state === 'running'
            ? 'The skills considered and the tokens are shown when the turn ends.'
            : 'The skills considered and the prompt were not recorded for this turn.'}
        </section>
      )}
      {steps.length > 0 && (
        <section>
          <h2>
            Plan <span>{PLANNERS[plannedBy]}</span>
          </h2>
          <Plan steps={steps} />
        </section>
      )}
      <Zones zones={explanation?.zones ?? {}} />
    </div>
  );
}

function Saving({ turn }: { turn: Turn }): VNode {
  const { promptTokens: sent = 0, cachedTokens = 0, modelCalls = 0 } = turn.usage ?? {};
  const { tokensWithAllSkills: everything = 0, skills = 0, estimated } = turn.explanation ?? {};
  const saving = savingOf(turn) ?? 0;
  const most = Math.max(sent, everything, 1);
  return (
    <section>
      <h2>Saving</h2>
      <p class="saving">
        {saving > 0 ? (
          <>
            <strong>{percent(saving)}</strong> fewer tokens
          </>
        ) : (
          'None: with so few skills, sending them all costs no more.'
        )}
      </p>
      <div class="measure">
        <span>
          {modelCalls > 0 ? `Sent in ${counted(modelCalls, 'model call')}` : 'Sent, with no model call'}
          {cachedTokens > 0 && ` (${whole(cachedTokens)} cached)`}
        </span>
        <span class="figure">{whole(sent)}</span>
        <Bar parts={[[sent / most, 'accent']]} />
      </div>
      <div class="measure">
        <span>With all {counted(skills, 'skill')} loaded</span>
        <span class="figure">
          {estimated ? `about ${short(+everything.toPrecision(2))}` : whole(everything)}
        </span>
        <Bar parts={[[everything / most, 'faint']]} />
      </div>
    </section>
  );
}

function Considered({ turn, skills }: { turn: Turn; skills: ConsideredSkill[] }): VNode {
  const row = ({ id, confidence, selected, why }: ConsideredSkill): VNode => {
    const tier = turn.steps.find((step) => step.intent?.action === id && step.tier)?.tier;
    return (
      <li>
        <div class="row">
          <SkillLink id={id} />
          {tier ? <TierBadge tier={tier} /> : selected && <Badge>offered</Badge>}
          <Confidence value={confidence} selected={selected} />
        </div>
        <p class="muted small">{why}</p>
      </li>
    );
  };
  const near = skills.filter(({ id, selected }, i) => selected || i < 3 || turn.skillIds.includes(id));
  const far = skills.filter((skill) => !near.includes(skill));
  return (
    <section>
      <h2>Skills considered</h2>
      {skills.length === 0 ? <p class="muted">None.</p> : <ul>{near.map(row)}</ul>}
      {far.length > 0 && (
        <details>
          <summary class="muted small">{far.length} more</summary>
          <ul>{far.map(row)}</ul>
        </details>
      )}
      <a class="small" href={href('playground', { q: turn.request })}>
        Why was my skill not used?
      </a>
    </section>
  );
}

function Zones({ zones }: { zones: Record<string, number> }): VNode | null {
  const sum = total(Object.values(zones));
  if (sum === 0) return null;
  return (
    <section>
      <h2>
        Last prompt <span>{counted(sum, 'token')} in zones</span>
      </h2>
      <Bar parts={Object.keys(ZONES).map((zone, i) => [(zones[zone] ?? 0) / sum, `series-${i}`])} />
      <ul class="legend">
        {Object.entries(ZONES).map(([zone, words], i) => (
          <li>
            <i style={{ background: `var(--series-${i})` }} />
            {words} <span class="figure end">{whole(zones[zone] ?? 0)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
