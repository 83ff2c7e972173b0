import { Store, useStore } from './store.js';

type Params = Record<string, string>;

// The page and its search are in the fragment, which is never sent to a server or written to its log.
const fragment = new Store(location.hash);
addEventListener('hashchange', () => fragment.set(location.hash));

export function href(page: string, params: Params = {}): string {
  const search = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${page}${search && `?${search}`}`;
}

export function useAddress(): { page: string; params: Params } {
  return parse(useStore(fragment));
}

/** Changes the present page's parameters, with no new entry in the history. */
export function setParams(changes: Params): void {
  const { page, params } = parse(location.hash);
  history.replaceState(null, '', href(page, { ...params, ...changes }));
  fragment.set(location.hash);
}

function parse(hash: string): { page: string; params: Params } {
  const [, page, search] = /^#\/([^?]*)(.*)$/.exec(hash) ?? [];
  return { page: page || 'chat', params: Object.fromEntries(new URLSearchParams(search)) };
}
