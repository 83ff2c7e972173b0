import type { FunctionComponent, VNode } from 'preact';
import { useEffect, useErrorBoundary } from 'preact/hooks';
import { messageOf } from '@hermes/errors';
import { href, useAddress } from './address.js';
import { CallerContext, fetchCaller } from './caller.js';
import { ChatPage } from './chat/chat-page.js';
import { refused } from './gateway.js';
import { useLoad } from './load.js';
import { AuditPage } from './records/audit-page.js';
import { MemoriesPage } from './records/memories-page.js';
import { SessionsPage } from './records/sessions-page.js';
import { RuntimePage } from './runtime/runtime-page.js';
import { Sidebar } from './sidebar.js';
import { SignIn } from './sign-in.js';
import { PlaygroundPage } from './skills/playground-page.js';
import { SkillPage } from './skills/skill-page.js';
import { SkillsPage } from './skills/skills-page.js';
import { useStore } from './store.js';
import { Dialog, Toast } from './ui/actions.js';
import { Page } from './ui/layout.js';
import { Empty, Loaded, Problem } from './ui/states.js';

const PAGES = new Map<string, FunctionComponent>([
  ['chat', ChatPage],
  ['skills', SkillsPage],
  ['skill', SkillPage],
  ['playground', PlaygroundPage],
  ['runtime', RuntimePage],
  ['sessions', SessionsPage],
  ['memories', MemoriesPage],
  ['audit', AuditPage],
]);

export function App(): VNode {
  const caller = useLoad(() => fetchCaller(), []);
  const { page } = useAddress();
  useEffect(() => addEventListener('keydown', focusOnSlash), []);

  if (useStore(refused)) return <SignIn />;
  if (!caller.data) {
    return (
      <main class="gate">
        <Loaded load={caller}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <CallerContext.Provider value={caller.data}>
      <div class="shell">
        <button class="skip button" onClick={() => document.querySelector('h1')?.focus()}>
          Skip to the page
        </button>
        <Sidebar page={page === 'skill' ? 'skills' : page} />
        <main>
          <Content key={page} page={page} />
        </main>
      </div>
      <Dialog />
      <Toast />
    </CallerContext.Provider>
  );
}

function Content({ page }: { page: string }): VNode {
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  const Shown = PAGES.get(page);
  if (Shown && !error) return <Shown />;
  return (
    <Page title={error ? 'This page failed' : 'Not found'}>
      {error ? (
        <Problem message={messageOf(error)} retry={retry} />
      ) : (
        <Empty icon="search" title="There is no such page">
          <a href={href('chat')}>Go to the chat</a>
        </Empty>
      )}
    </Page>
  );
}

function focusOnSlash(event: KeyboardEvent): void {
  if (event.key !== '/' || (event.target as Element).closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  document.querySelector<HTMLElement>('[aria-keyshortcuts="/"]')?.focus();
}
