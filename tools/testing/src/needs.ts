import { describe } from 'vitest';
import { LEFT_OUT } from './left-out-reporter.js';

/**
 * Declares a suite that needs something of the machine, such as `{ Python: hasPython }`.
 * Without it the suite is skipped under a name that `LeftOutReporter` prints, and fails CI for.
 */
export function suiteThatNeeds(needs: Record<string, boolean>, name: string, body: () => void): void {
  const missing = Object.keys(needs).filter((need) => !needs[need]);
  if (missing.length === 0) describe(name, body);
  else describe.skip(`${name}: ${LEFT_OUT} ${missing.join(' and ')}`, body);
}
