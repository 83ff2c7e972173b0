import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { send } from './gateway.js';

/** Decides only what is shown. Rights are checked by the services. */
export interface Caller {
  team: string;
  user: string;
  roles: string[];
}

export const CallerContext = createContext<Caller>({ team: '', user: '', roles: [] });

export async function fetchCaller(key?: string): Promise<Caller> {
  return (await (await send('console/caller', {}, key)).json()) as Caller;
}

export function useCaller(): Caller & { isAdmin: boolean } {
  const caller = useContext(CallerContext);
  return { ...caller, isAdmin: caller.roles.includes('admin') };
}
