import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { href } from './address.js';
import { useCaller } from './caller.js';
import { current } from './chat/conversation.js';
import { capital } from './format.js';
import { hasKey, switchKey } from './gateway.js';
import { useStore } from './store.js';
import { Icon, IconButton } from './ui/icon.js';

const LINKS = ['chat', 'skills', 'playground', 'runtime', 'sessions', 'memories', 'audit'] as const;
const THEMES = ['system', 'light', 'dark'] as const;
const THEME = 'hermes.theme';

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? 'system';

export function Sidebar({ page }: { page: string }): VNode {
  const { team, user, isAdmin } = useCaller();
  const { sessionId } = useStore(current);
  return (
    <header class="sidebar">
      <div class="brand">
        <img src="console/icon.svg" alt="" />
        Hermes
      </div>
      <nav aria-label="Pages">
        {LINKS.map((name) => (
          <a
            href={href(name, name === 'chat' ? { session: sessionId } : {})}
            aria-current={name === page ? 'page' : undefined}
          >
            <Icon name={name} />
            {capital(name)}
          </a>
        ))}
      </nav>
      <div class="account">
        <div class="who">
          <strong title={user}>{user}</strong>
          <span>{isAdmin ? `${team} · admin` : team}</span>
        </div>
        <ThemeButton />
        {hasKey() && <IconButton icon="leave" label="Sign out" onClick={() => switchKey(undefined)} />}
      </div>
    </header>
  );
}

function ThemeButton(): VNode {
  const { dataset } = document.documentElement;
  const [theme, setTheme] = useState(THEMES.find((name) => name === dataset.theme) ?? 'system');
  const next = THEMES[THEMES.indexOf(theme) + 1] ?? 'system';
  const change = (): void => {
    localStorage.setItem(THEME, (dataset.theme = next));
    setTheme(next);
  };
  return <IconButton icon={theme} label={`Theme: ${theme}. Switch to ${next}`} onClick={change} />;
}
