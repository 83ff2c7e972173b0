import { describe } from 'vitest';

export const LEFT_OUT = 'left out for lack of';

/**
 * Declares a suite that needs something of the machine, such as `{ Python: hasPython }`.
 * Without it the suite is skipped under a name that `LeftOutReporter` prints, and fails CI for.
 */
export function suiteThatNeeds(needs: Record<string, boolean>, name: string, body: () => void): void {
  const missing = Object.keys(needs).filter((need) => !needs[need]);
  if (missing.length === 0) describe(name, body);
  else describe.skip(`${name}: ${LEFT_OUT} ${missing.join(' and ')}`, body);
}
