import { MAX_PATTERN_MS, MAX_TRIGGER_CHARS } from './limits.js';
import { withinTime } from './within-time.js';

const TIMEOUTS_PER_REQUEST = 3;
const switchedOff = new WeakSet<RegExp>();

/** A trigger matches a whole request, in any letter case, whatever punctuation ends it. Throws if invalid. */
export function compileTrigger(pattern: string): RegExp {
  if (pattern.length > MAX_TRIGGER_CHARS)
    throw new Error(`it is longer than ${MAX_TRIGGER_CHARS} characters`);
  // Python's spelling of a named group is common in manifests written beside Python handlers.
  const source = new RegExp(pattern.replaceAll('(?P<', '(?<')).source;
  return new RegExp(`^(?:${source})[\\s?!.？！。]*$`, 'i');
}

/**
 * The triggers that match, in order, found in bounded time. One that takes all the time alone is
 * never tried again, and `onSlow` is told why.
 */
export function matchTriggers<T extends { pattern: RegExp }>(
  text: string,
  triggers: T[],
  onSlow: (trigger: T, message: string) => void = () => {},
): (T & { found: RegExpExecArray })[] {
  const matches: (T & { found: RegExpExecArray })[] = [];
  let next = 0;
  const goOn = (): void => {
    for (let trigger; (trigger = triggers[next]); next++) {
      const found = !switchedOff.has(trigger.pattern) && trigger.pattern.exec(text);
      if (found) matches.push({ ...trigger, found });
    }
  };
  for (let timeouts = 0; timeouts < TIMEOUTS_PER_REQUEST && next < triggers.length; timeouts++) {
    const first = next;
    let problem = `ran for more than ${MAX_PATTERN_MS} ms`;
    try {
      if (withinTime(goOn) || next > first) continue;
    } catch {
      problem = 'is too large to run'; // V8 compiles a pattern at its first use.
    }
    const slow = triggers[next++] as T;
    switchedOff.add(slow.pattern);
    onSlow(slow, `A trigger ${problem}, and is switched off.`);
  }
  return matches;
}
