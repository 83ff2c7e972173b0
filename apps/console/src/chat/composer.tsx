import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { bytes } from '../format.js';
import { useStore } from '../store.js';
import { Icon, IconButton } from '../ui/icon.js';
import { Problem } from '../ui/states.js';
import type { Conversation } from './conversation.js';

/** A workspace's own limit, so that a file is refused before it is sent. */
const MAX_FILE_BYTES = 48 * 2 ** 20;

export function Composer(props: { conversation: Conversation; onSend: (text: string) => void }): VNode {
  const { conversation, onSend } = props;
  const { draft, attachments, turns } = useStore(conversation);
  const [problem, setProblem] = useState('');
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const running = turns?.at(-1)?.state === 'running';
  const ready = turns !== undefined && !running && (draft.trim() !== '' || attachments.length > 0);

  useLayoutEffect(() => field.current?.focus(), []);
  useLayoutEffect(() => {
    const box = field.current as HTMLTextAreaElement;
    box.style.height = 'auto';
    box.style.height = `${box.scrollHeight}px`;
  }, [draft]);

  const attach = (list: FileList | null | undefined, event: Event): void => {
    const files = [...(list ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    const large = files.filter(({ size }) => size > MAX_FILE_BYTES);
    setProblem(large.map(({ name }) => `${name} is too large: the limit is 48 MiB.`).join(' '));
    const kept = [...attachments, ...files.filter((file) => !large.includes(file))];
    conversation.change({ attachments: [...new Map(kept.map((file) => [file.name, file])).values()] });
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (ready) onSend(draft.trim());
    field.current?.focus();
  };

  return (
    <form
      class="composer"
      onSubmit={submit}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer?.files, event)}
      onKeyDown={({ key, isComposing }) => key === 'Escape' && !isComposing && conversation.stop()}
    >
      {problem && <Problem message={problem} />}
      <div class="composer-box">
        <textarea
          ref={field}
          rows={1}
          aria-label="Message"
          aria-keyshortcuts="/"
          placeholder="Ask for something"
          value={draft}
          onInput={(event) => conversation.change({ draft: event.currentTarget.value })}
          onPaste={(event) => {
            // Cells copied from a spreadsheet come with a picture of themselves.
            if (!event.clipboardData?.getData('text/plain')) attach(event.clipboardData?.files, event);
          }}
          onKeyDown={(event) =>
            event.key === 'Enter' && !event.shiftKey && !event.isComposing && submit(event)
          }
        />
        <div class="row">
          <IconButton icon="attach" label="Attach files" onClick={() => picker.current?.click()} />
          {attachments.map((file) => (
            <span class="chip" key={file.name}>
              {file.name} <span class="muted">{bytes(file.size)}</span>
              <IconButton
                icon="close"
                label={`Remove ${file.name}`}
                onClick={() =>
                  conversation.change({ attachments: attachments.filter((one) => one !== file) })
                }
              />
            </span>
          ))}
          <button
            class="button primary square end"
            type="button"
            aria-label={running ? 'Stop' : 'Send'}
            title={running ? 'Stop (Esc)' : 'Send (Enter)'}
            disabled={!running && !ready}
            onClick={running ? () => conversation.stop() : submit}
          >
            <Icon name={running ? 'stop' : 'send'} />
          </button>
        </div>
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={(event) => {
          attach(event.currentTarget.files, event);
          event.currentTarget.value = '';
        }}
      />
    </form>
  );
}
