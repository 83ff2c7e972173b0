import { HermesError } from '@hermes/errors';
import { outline } from './outline.js';
import { cut, headOf } from './tokens.js';

const SUMMARY_CHARS = 280;
const OUTLINE_TOKENS = 500;

/** A result's `_display` repeats it for a person, and the model should not pay for both. */
export function withoutDisplay(json: string): string {
  if (!json.startsWith('{') || !json.endsWith('}') || !json.includes('"_display"')) return json;
  return JSON.stringify({ ...(JSON.parse(json) as object), _display: undefined });
}

/** The few words that outlive the turn. `whole` says that nothing was left out; if so, and only so, JSON stays JSON. */
export function summarise(text: string): { summary: string; whole: boolean } {
  if (text.length <= SUMMARY_CHARS) return { summary: text, whole: true };
  const short = outlineOf(text, (sketch) => sketch.length <= SUMMARY_CHARS);
  return { summary: `${cut(short, SUMMARY_CHARS)}…`, whole: false };
}

/** A result as the model gets it within the turn: whole if it fits, else its outline and how to get at the rest. */
export function shapeResult(json: string, handle: string, limitTokens: number): string {
  if (headOf(json, limitTokens) === json) return json;
  const most = Math.min(limitTokens, OUTLINE_TOKENS);
  const short = headOf(
    outlineOf(json, (sketch) => headOf(sketch, most) === sketch),
    most,
  );
  const rest = handle
    ? `For more, load_skill with "file": "${handle}#PATH", as in a.b[0:20] or a[key=value].b`
    : 'The rest could not be stored';
  return `${short}\n[An outline. ${rest}]`;
}

/** What the model asked to see of a result. Of a long text or list, it gets as much of the start as fits. */
export function showPart(value: unknown, handle: string, limitTokens: number): string {
  const json = JSON.stringify(value);
  const fits = headOf(json, limitTokens).length;
  if (fits === json.length) return json;
  if (typeof value === 'string' || Array.isArray(value)) {
    for (
      let count = Math.floor((value.length * fits) / json.length);
      count > 0;
      count = Math.floor(count * 0.8)
    ) {
      const start = JSON.stringify(value.slice(0, count));
      if (headOf(start, limitTokens) === start)
        return `${start}\n[The first ${count} of ${value.length}. For the rest, add [${count}:] to the path.]`;
    }
  }
  return shapeResult(json, handle, limitTokens);
}

function outlineOf(text: string, fits: (sketch: string) => boolean): string {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' ? outline(value, fits) : text;
  } catch {
    return text; // The message of a failure.
  }
}

/** One part of a text that is too long to give at once, with a note on how to get the next. From 1. */
export function partOf(
  text: string,
  part: number,
  limitTokens: number,
  file = 'SKILL.md',
): { text: string; note: string } {
  let rest = text;
  for (let at = 1; ; at++) {
    let head = headOf(rest, limitTokens);
    const lineEnd = head.lastIndexOf('\n') + 1;
    if (head !== rest && lineEnd > head.length / 2) head = head.slice(0, lineEnd);
    rest = rest.slice(head.length);
    if (at === part)
      return {
        text: head,
        note: rest && `\n[More follows: call load_skill again with "file": "${file}#${part + 1}".]`,
      };
    if (!rest)
      throw new HermesError(
        'invalid_arguments',
        `There ${at === 1 ? 'is only part 1' : `are only parts 1 to ${at}`}.`,
      );
  }
}
