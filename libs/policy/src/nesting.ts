import { HermesError } from '@hermes/errors';

const MAX_DEPTH = 100;

/** Runs before the text is parsed, as whatever walks the value later would run out of stack. */
export function checkNesting(json: string, most = MAX_DEPTH): void {
  let [depth, inString] = [0, false];
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === '\\' ? 1 : 0;
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > most)
      throw new HermesError('too_large', `The JSON is nested too deeply. The limit is ${most} levels.`);
  }
}
