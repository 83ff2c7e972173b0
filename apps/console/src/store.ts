import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that outlives the components that show it. */
export class Store<T> {
  readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const listener = (): void => redraw({});
    store.listeners.add(listener);
    return () => void store.listeners.delete(listener);
  }, [store]);
  return store.value;
}
