import { HermesError } from '@hermes/errors';
import { cut, headOf } from './tokens.js';

const SUMMARY_CHARS = 280;

/** A result's `_display` repeats it for a person, and the model should not pay for both. */
export function withoutDisplay(json: string): string {
  if (!json.startsWith('{') || !json.endsWith('}') || !json.includes('"_display"')) return json;
  return JSON.stringify({ ...(JSON.parse(json) as object), _display: undefined });
}

/** The few words that outlive the turn. `whole` says that nothing was left out. */
export function summarise(text: string): { summary: string; whole: boolean } {
  const whole = text.length <= SUMMARY_CHARS;
  return { summary: whole ? text : `${cut(text, SUMMARY_CHARS)}…`, whole };
}

/** A result as the model gets it within the turn: whole if it fits, else its start and where the rest is. */
export function shapeResult(json: string, handle: string, limitTokens: number): string {
  const head = headOf(json, limitTokens);
  if (head === json) return json;
  return `${head}\n[Cut at ${head.length} of ${json.length} characters. The whole result is in the workspace file ${handle}.]`;
}

/** One part of a text that is too long to give at once, with a note on how to get the next. From 1. */
export function partOf(text: string, part: number, limitTokens: number): { text: string; note: string } {
  let rest = text;
  for (let at = 1; ; at++) {
    let head = headOf(rest, limitTokens);
    const lineEnd = head.lastIndexOf('\n') + 1;
    if (head !== rest && lineEnd > head.length / 2) head = head.slice(0, lineEnd);
    rest = rest.slice(head.length);
    if (at === part)
      return {
        text: head,
        note: rest && `\n[More follows: call load_skill again with "part": ${part + 1}.]`,
      };
    if (!rest)
      throw new HermesError(
        'invalid_arguments',
        `There ${at === 1 ? 'is only part 1' : `are only parts 1 to ${at}`}.`,
      );
  }
}
