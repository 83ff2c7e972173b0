import { Effect, type Skill } from '@hermes/proto';
import type { VNode } from 'preact';
import { counted } from '../format.js';
import { Badge } from '../ui/marks.js';

const KINDS = {
  python: 'Python',
  node: 'Node',
  command: 'Command',
  http: 'HTTP',
  shell: 'Instructions',
  agent: 'Sub-agent',
  mcp: 'MCP tool',
};

export function kindOf({ run, hasInstructions }: Skill): string {
  return run.case ? KINDS[run.case] : hasInstructions ? 'Instructions' : 'No handler';
}

export function EffectBadge({ skill: { effect } }: { skill: Skill }): VNode | null {
  if (!effect) return null;
  const tone = effect === Effect.DESTRUCTIVE ? 'bad' : effect === Effect.READ ? 'plain' : 'info';
  return <Badge tone={tone}>{Effect[effect]?.toLowerCase()}</Badge>;
}

export function TroubleBadges({ skill, unavailable }: { skill: Skill; unavailable: string }): VNode {
  return (
    <>
      {unavailable && <Badge tone="bad">unavailable</Badge>}
      {skill.warnings.length > 0 && <Badge tone="warn">{counted(skill.warnings.length, 'warning')}</Badge>}
    </>
  );
}
