import { Effect, type Skill } from '@hermes/proto';
import type { ComponentChildren, VNode } from 'preact';
import { href } from '../address.js';
import { duration } from '../format.js';
import { useLoad } from '../load.js';
import { catalog } from '../services.js';
import { Card, Facts } from '../ui/layout.js';
import { Markdown } from '../ui/markdown.js';
import { Badge } from '../ui/marks.js';
import { Caution, Loaded } from '../ui/states.js';
import { EffectBadge, kindOf } from './badges.js';
import { Parameters } from './parameters.js';
import { Warnings } from './warnings.js';

const FILES_SHOWN = 30;

export function Overview({ id }: { id: string }): VNode {
  const load = useLoad((signal) => catalog.getSkill({ id }, signal), [id]);
  return (
    <Loaded load={load}>
      {({ skill, unavailable }) =>
        skill && (
          <div class="split">
            <div class="stack">
              <p class="lead">{skill.description}</p>
              {unavailable && <Caution>It is never offered here: {unavailable}.</Caution>}
              {skill.warnings.length > 0 && (
                <Caution>
                  <Warnings list={skill.warnings} />
                </Caution>
              )}
              <Parameters json={skill.parametersJson} />
              <Examples skill={skill} />
              <Instructions text={skill.run.case === 'agent' ? skill.run.value.instructions : skill.body} />
            </div>
            <div class="card padded">
              <Facts of={factsOf(skill)} />
            </div>
          </div>
        )
      }
    </Loaded>
  );
}

function Examples({ skill: { id, examples } }: { skill: Skill }): VNode | null {
  if (examples.length === 0) return null;
  return (
    <Card title="Example requests">
      <ul class="padded stack tight">
        {examples.map((q) => (
          <li>
            <a href={href('playground', { q, skill: id })}>{q}</a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Instructions({ text }: { text: string }): VNode | null {
  if (!text) return null;
  return (
    <Card title="Instructions">
      <div class="padded">
        <Markdown text={text} />
      </div>
    </Card>
  );
}

function factsOf(skill: Skill): Record<string, ComponentChildren> {
  const { team, effect, timeoutMs, hash, keywords, files, packages, run } = skill;
  const lines = (items: string[]): VNode[] | false =>
    items.length > 0 && items.map((item) => <code class="line">{item}</code>);
  const more = files.length > FILES_SHOWN ? [`and ${files.length - FILES_SHOWN} more`] : [];
  return {
    Kind: kindOf(skill),
    Effect: effect !== Effect.UNSPECIFIED && <EffectBadge skill={skill} />,
    Team: team,
    'Time limit': timeoutMs > 0 && duration(timeoutMs),
    Keywords: keywords.length > 0 && (
      <span class="row tight">
        {keywords.map((word) => (
          <Badge>{word}</Badge>
        ))}
      </span>
    ),
    Triggers: lines(skill.triggers),
    'May call': run.case === 'agent' && lines(run.value.skills),
    Hosts: lines(skill.hosts),
    Secrets: lines(skill.secrets),
    Packages: lines([...(packages?.pip ?? []), ...(packages?.npm ?? [])]),
    Files: lines([...files.slice(0, FILES_SHOWN), ...more]),
    Source: skill.source && lines([skill.source]),
    Hash: hash && lines([hash.slice(0, 12)]),
  };
}
