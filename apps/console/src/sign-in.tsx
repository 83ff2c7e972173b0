import { messageOf } from '@hermes/errors';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { fetchCaller } from './caller.js';
import { hasKey, switchKey } from './gateway.js';
import { Problem } from './ui/states.js';

export function SignIn(): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState(hasKey() ? 'Your key or token is no longer accepted.' : '');
  useLayoutEffect(() => {
    document.title = 'Sign in · Hermes';
    field.current?.focus();
  }, []);

  const submit = (event: Event): void => {
    event.preventDefault();
    const key = field.current?.value.trim() ?? '';
    if (!/^[!-~]+$/.test(key)) return setProblem('A key or token has no spaces, and only ASCII characters.');
    fetchCaller(key).then(
      () => switchKey(key),
      (error: unknown) => setProblem(messageOf(error)),
    );
  };
  return (
    <main class="gate">
      <form class="card padded stack" onSubmit={submit}>
        <img src="console/icon.svg" alt="" width="36" height="36" />
        <h1>Sign in to Hermes</h1>
        <label class="field">
          API key or token
          <input ref={field} type="password" required autocomplete="off" />
        </label>
        {problem && <Problem message={problem} />}
        <button class="button primary">Sign in</button>
        <p class="muted small">
          An admin makes keys with <code>hsr keys create</code>. Yours is kept in this tab until you close it.
        </p>
      </form>
    </main>
  );
}
