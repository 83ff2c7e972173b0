import type { VNode } from 'preact';
import { planner } from '../services.js';
import { Action } from '../ui/actions.js';
import { Icon } from '../ui/icon.js';

const KEEP_MS = 60_000;

/** Buttons and not links, as a link cannot carry the key. */
export function Downloads({ sessionId, paths }: { sessionId: string; paths: string[] }): VNode {
  const save = async (path: string): Promise<void> => {
    const { content } = await planner.getFile({ sessionId, path });
    // Never its own type: a page that a skill wrote must not open with our origin.
    const href = URL.createObjectURL(new Blob([content.slice()], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: path.split('/').at(-1) }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
  };
  return (
    <div class="row">
      {paths.map((path) => (
        <Action key={path} class="file" label={`Download ${path}`} run={() => save(path)}>
          <Icon name="download" /> {path}
        </Action>
      ))}
    </div>
  );
}
