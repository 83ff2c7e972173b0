import type { ComponentChildren, VNode } from 'preact';
import { href } from '../address.js';
import { indented, relative } from '../format.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Shares of a whole, side by side. It only illustrates: the figures must stand beside it as text. */
export function Bar({ parts }: { parts: [share: number, colour: string][] }): VNode {
  return (
    <span class="bar" aria-hidden="true">
      {parts.map(
        ([share, colour]) =>
          share > 0 && <i style={{ width: `${share * 100}%`, background: `var(--${colour})` }} />,
      )}
    </span>
  );
}

export function When({ at }: { at: number }): VNode {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {relative(at)}
    </time>
  );
}

export function SkillLink({ id }: { id: string }): VNode {
  return (
    <a class="name" href={href('skill', { id })}>
      {id}
    </a>
  );
}

export function Json({ text }: { text: string }): VNode {
  return <pre>{indented(text)}</pre>;
}

export function Confidence({ value, selected }: { value: number; selected: boolean }): VNode {
  return (
    <span class="confidence" title="The router's confidence">
      <Bar parts={[[value, selected ? 'accent' : 'faint']]} />
      {value.toFixed(2)}
    </span>
  );
}
