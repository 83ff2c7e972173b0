import type { Release } from '@hermes/proto';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { whole } from '../format.js';
import { useLoad } from '../load.js';
import { store } from '../services.js';
import { Card } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';

const LINES_SHOWN = 3000;

/** Begins with the latest change: to the canary, or else to the stable version. */
export function Diff({ release: { id, stable, canary }, count }: { release: Release; count: number }): VNode {
  const [to, setTo] = useState(canary || Math.max(2, stable || count));
  const [from, setFrom] = useState(canary ? stable : to - 1);
  const load = useLoad(
    (signal) => store.diffVersions({ id, from: String(from), to: String(to) }, signal),
    [id, from, to],
  );
  const choice = (label: string, value: number, set: (version: number) => void): VNode => (
    <label class="row muted">
      {label}
      <select value={value} onChange={(event) => set(Number(event.currentTarget.value))}>
        {Array.from({ length: count }, (_, i) => (
          <option value={count - i}>v{count - i}</option>
        ))}
      </select>
    </label>
  );
  return (
    <Card title="Changes" actions={[choice('From', from, setFrom), choice('to', to, setTo)]}>
      <Loaded load={load}>
        {({ patch }) => (patch ? <Patch text={patch} /> : <Empty title="No difference" />)}
      </Loaded>
    </Card>
  );
}

function Patch({ text }: { text: string }): VNode {
  const lines = text.trimEnd().split('\n');
  const classOf = (line: string): string | undefined => {
    if (/^(---|\+\+\+) (v\d+\/|\/dev\/null)|^Files /.test(line)) return 'file-name';
    return { '+': 'added', '-': 'removed', '@': 'muted' }[line.charAt(0)];
  };
  return (
    <div class="patch">
      {lines.slice(0, LINES_SHOWN).map((line) => (
        <div class={classOf(line)}>{line}</div>
      ))}
      {lines.length > LINES_SHOWN && (
        <div class="file-name">
          And {whole(lines.length - LINES_SHOWN)} more lines, which "hsr diff" prints.
        </div>
      )}
    </div>
  );
}
