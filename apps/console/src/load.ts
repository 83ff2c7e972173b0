import { toHermesError, type HermesError } from '@hermes/errors';
import { useEffect, useState } from 'preact/hooks';

export const PAGE_SIZE = 50;
export const REFRESH_MS = 5000;

export interface Load<T> {
  /** Stays while newer data loads, so that a list does not blink at each key. */
  data?: T;
  error?: HermesError;
  busy: boolean;
  reload: () => void;
}

/** Loads whenever `inputs` change, and again every `everyMs` while the tab is in view. */
export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  everyMs?: number,
): Load<T> {
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ data?: T; error?: HermesError; wanted?: string }>({});
  const wanted = JSON.stringify([inputs, round]);
  useEffect(() => {
    const controller = new AbortController();
    let timer: number | undefined;
    const run = async (): Promise<void> => {
      const result = await load(controller.signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: toHermesError(error) }),
      );
      if (controller.signal.aborted) return;
      setState({ ...result, wanted });
      later();
    };
    const later = (): void => {
      if (everyMs) timer = setTimeout(() => (document.hidden ? later() : void run()), everyMs);
    };
    void run();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [wanted]);
  return { ...state, busy: state.wanted !== wanted, reload: () => setRound((last) => last + 1) };
}

export interface Page<T> {
  items: T[];
  /** Where the next page begins. Empty on the last. */
  next: string;
}

export interface Pages<T> extends Load<Page<T>> {
  /** The place of each page that was turned. */
  trail: string[];
  setTrail: (trail: string[]) => void;
}

/** One page at a time, so the document stays small however long the list is. */
export function usePages<T>(
  load: (after: string, signal: AbortSignal) => Promise<Page<T>>,
  inputs: unknown[],
): Pages<T> {
  const of = JSON.stringify(inputs);
  const [turned, setTurned] = useState({ of, trail: [] as string[] });
  const trail = turned.of === of ? turned.trail : [];
  const loaded = useLoad((signal) => load(trail.at(-1) ?? '', signal), [of, trail]);
  return { ...loaded, trail, setTrail: (next) => setTurned({ of, trail: next }) };
}
