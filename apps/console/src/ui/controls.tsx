import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { setParams, useAddress } from '../address.js';
import { Icon } from './icon.js';

const PAUSE_MS = 200;

/** A field that keeps a parameter of the address, so that a search can be linked to and gone back to. */
export function Search({ label, param = 'q' }: { label: string; param?: string }): VNode {
  const value = useAddress().params[param] ?? '';
  const [typed, setTyped] = useState(value);
  const timer = useRef(0);
  useLayoutEffect(() => {
    setTyped(value);
    return () => clearTimeout(timer.current);
  }, [value]);
  const type = (text: string): void => {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setParams({ [param]: text }), PAUSE_MS);
  };
  return (
    <div class={param === 'q' ? 'search main' : 'search'}>
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts={param === 'q' ? '/' : undefined}
        placeholder={label}
        value={typed}
        onInput={(event) => type(event.currentTarget.value)}
      />
      {param === 'q' && !typed && <kbd aria-hidden="true">/</kbd>}
    </div>
  );
}

interface Choices {
  label: string;
  param: string;
  /** Each value with its words. The empty value is the default. */
  options: [string, string][];
}

export function Segments({ label, param, options }: Choices): VNode {
  const chosen = useAddress().params[param] ?? '';
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([value, words]) => (
        <button aria-pressed={value === chosen} onClick={() => setParams({ [param]: value })}>
          {words}
        </button>
      ))}
    </div>
  );
}

export function Select({ label, param, options }: Choices): VNode {
  return (
    <select
      aria-label={label}
      value={useAddress().params[param] ?? ''}
      onChange={(event) => setParams({ [param]: event.currentTarget.value })}
    >
      {options.map(([value, words]) => (
        <option value={value}>{words}</option>
      ))}
    </select>
  );
}
