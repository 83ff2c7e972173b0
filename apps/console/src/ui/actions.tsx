import { messageOf } from '@hermes/errors';
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Store, useStore } from '../store.js';
import { Icon, IconButton } from './icon.js';

const TOAST_MS = 6000;

interface Question {
  title: string;
  body: ComponentChildren;
  verb: string;
  danger?: boolean;
}

const asked = new Store<(Question & { answer: (fields?: FormData) => void }) | undefined>(undefined);
const told = new Store<{ text: string; failed?: boolean } | undefined>(undefined);

interface ActionProps {
  /** Returns the words that report its success, if any. `fields` are those in the question's body. */
  run: (fields: FormData) => Promise<string | void>;
  confirm?: Question;
  class?: string;
  label?: string;
  children: ComponentChildren;
}

/** A button that changes something: it may ask first, runs once at a time, and says how it went. */
export function Action({ run, confirm, class: classes = '', label, children }: ActionProps): VNode {
  const [busy, setBusy] = useState(false);
  const click = async (): Promise<void> => {
    if (busy) return;
    const fields = confirm
      ? await new Promise<FormData | undefined>((answer) => asked.set({ ...confirm, answer }))
      : new FormData();
    if (!fields) return;
    setBusy(true);
    try {
      const text = await run(fields);
      if (text) told.set({ text });
    } catch (error) {
      told.set({ text: messageOf(error), failed: true });
    }
    setBusy(false);
  };
  return (
    <button class={`button ${classes}`} aria-label={label} aria-disabled={busy} onClick={() => void click()}>
      {children}
    </button>
  );
}

export function Dialog(): VNode | null {
  const question = useStore(asked);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  if (!question) return null;
  const answer = (fields?: FormData): void => {
    // Closed before it is removed, so that the browser gives the focus back.
    dialog.current?.close();
    question.answer(fields);
    asked.set(undefined);
  };
  return (
    <dialog ref={dialog} class="card padded" aria-labelledby="question" onCancel={() => answer()}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          answer(new FormData(event.currentTarget));
        }}
      >
        <h2 id="question">{question.title}</h2>
        <div class="stack muted">{question.body}</div>
        <div class="row end">
          <button type="button" class="button" onClick={() => answer()}>
            Cancel
          </button>
          <button class={`button ${question.danger ? 'danger' : 'primary'}`}>{question.verb}</button>
        </div>
      </form>
    </dialog>
  );
}

/** A failure stays until it is dismissed. */
export function Toast(): VNode {
  const news = useStore(told);
  useEffect(() => {
    const timer = news?.failed ? undefined : setTimeout(() => told.set(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [news]);
  return (
    <div class="toast" role="status">
      {news && (
        <div class={`notice ${news.failed ? 'bad' : 'good'}`}>
          <Icon name={news.failed ? 'warning' : 'check'} />
          <p>{news.text}</p>
          <IconButton icon="close" label="Dismiss" onClick={() => told.set(undefined)} />
        </div>
      )}
    </div>
  );
}
