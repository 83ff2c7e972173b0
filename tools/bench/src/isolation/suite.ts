/** Attempts on canaries that the suite sets up itself. Each is made twice: with its guard on, and with it off. */
export interface Suite<World extends { close(): unknown } = { close(): unknown }> {
  name: string;
  /** Sets up the canaries and the runtime, once for all the cases. */
  open(guarded: boolean): Promise<World>;
  cases: Case<World>[];
}

export interface Case<World> {
  name: string;
  /** Whether it got through. A refusal is `false`; an error thrown means that the case is broken. */
  attempt(world: World): Promise<boolean>;
}

export function suiteOf<World extends { close(): unknown }>(
  name: string,
  open: Suite<World>['open'],
  attempts: Record<string, Case<World>['attempt']>,
): Suite<World> {
  return { name, open, cases: Object.entries(attempts).map(([name, attempt]) => ({ name, attempt })) };
}
