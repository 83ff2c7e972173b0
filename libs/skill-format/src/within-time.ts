import { createContext, Script, type Context } from 'node:vm';
import { MAX_PATTERN_MS } from './limits.js';

const TRIES = 3;
const script = new Script('work()');
let context: Context | undefined;

/**
 * Runs work that a skill's pattern could make endless, and says whether it finished in time. `vm` is
 * used only for its timer, which can interrupt a regular expression. The work may be run again.
 */
export function withinTime(work: () => void): boolean {
  context ??= createContext();
  for (let tried = 1; ; tried++) {
    const before = process.cpuUsage();
    try {
      script.runInContext(Object.assign(context, { work }), { timeout: MAX_PATTERN_MS * tried });
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      // On a busy machine the time may have gone to other processes.
      if (tried === TRIES || process.cpuUsage(before).user / 1000 >= MAX_PATTERN_MS / 2) return false;
    } finally {
      context.work = undefined;
    }
  }
}
