import { select } from './paths.js';

/** `{{result:NAME.PATH}}`, by name or by handle. The prefix keeps a user's own `{{templates}}` as they are. */
const REFERENCE = /\{\{ ?result: ?(\.results\/[\w-]+\.json|[^\s.#[{}]{1,100})([.#[][^{}]{0,500}?)? ?\}\}/g;
const WHOLE = new RegExp(`^${REFERENCE.source}$`);

function mapStrings(value: unknown, change: (text: string) => unknown): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}

/** The results that these arguments refer to. */
export function namesIn(args: unknown): string[] {
  const names = new Set<string>();
  mapStrings(args, (text) => [...text.matchAll(REFERENCE)].forEach(([, name = '']) => names.add(name)));
  return [...names];
}

/**
 * A reference that is a whole value keeps its type; one within a text becomes text. There is one
 * pass, so a result that holds a reference of its own cannot reach another result.
 */
export function fillReferences(args: unknown, results: Map<string, unknown>): unknown {
  return mapStrings(args, (text) => {
    const whole = WHOLE.exec(text);
    if (whole) return select(results.get(whole[1] ?? ''), whole[2] ?? '');
    return text.replace(REFERENCE, (_, name: string, path: string | undefined) => {
      const value = select(results.get(name), path ?? '');
      return typeof value === 'string' ? value : JSON.stringify(value);
    });
  });
}

/** The question of an argument given as `{{ask:QUESTION}}`. */
export function questionIn(value: unknown): string | undefined {
  return typeof value === 'string' ? /^\{\{ ?ask:([^{}]{1,500})\}\}$/.exec(value)?.[1]?.trim() : undefined;
}
