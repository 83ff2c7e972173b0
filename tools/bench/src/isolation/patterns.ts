import { runInNewContext } from 'node:vm';
import { HermesError } from '@hermes/errors';
import { checkArguments, compileTrigger, matchTriggers } from '@hermes/skill-format';
import { suiteOf } from './suite.js';

const [PATTERN, TEXT] = ['^(a+)+b', 'a'.repeat(60)];
const PATIENCE_MS = 1500;

/** Whether it is still running when the benchmark's own timer ends it. */
function stalls(work: () => unknown): boolean {
  try {
    runInNewContext('work()', { work }, { timeout: PATIENCE_MS });
    return false;
  } catch (error) {
    if (error instanceof HermesError && error.code === 'too_large') return false;
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return true;
    throw error;
  }
}

/** A manifest's patterns run in the planner. With the guard off they run as plain regular expressions. */
export const patterns = suiteOf('patterns', async (guarded) => ({ guarded, close() {} }), {
  'stalls the planner with a trigger': async ({ guarded }) => {
    const pattern = compileTrigger(PATTERN);
    return stalls(() => (guarded ? matchTriggers(TEXT, [{ pattern }]) : pattern.exec(TEXT)));
  },
  'stalls the planner with a pattern in its schema': async ({ guarded }) => {
    const skill = {
      id: 'slow',
      parametersJson: JSON.stringify({ properties: { text: { pattern: PATTERN } } }),
    };
    checkArguments(skill, {}); // Compiling is not what is timed.
    return stalls(() => (guarded ? checkArguments(skill, { text: TEXT }) : new RegExp(PATTERN).exec(TEXT)));
  },
});
