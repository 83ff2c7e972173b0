import type { Warning } from '@hermes/proto';
import type { VNode } from 'preact';
import { whole } from '../format.js';

const SHOWN = 100;

export function Warnings({ list }: { list: Warning[] }): VNode {
  return (
    <ul class="stack tight">
      {list.slice(0, SHOWN).map(({ file, line, message }) => (
        <li>
          <p>{message}</p>
          <p class="muted small">{line ? `${file}:${line}` : file}</p>
        </li>
      ))}
      {list.length > SHOWN && (
        <li>
          And {whole(list.length - SHOWN)} more, which <code>hsr skills check</code> lists.
        </li>
      )}
    </ul>
  );
}
