import { cut } from './tokens.js';

interface Detail {
  items: number;
  chars: number;
  fields: number;
  depth: number;
}

/** From the most detail to the least. */
const DETAILS: Detail[] = [
  { items: 5, chars: 1000, fields: 60, depth: 6 },
  { items: 4, chars: 200, fields: 40, depth: 4 },
  { items: 2, chars: 100, fields: 30, depth: 3 },
  { items: 1, chars: 60, fields: 20, depth: 3 },
  { items: 1, chars: 60, fields: 8, depth: 2 },
  { items: 1, chars: 60, fields: 12, depth: 1 },
  { items: 1, chars: 40, fields: 5, depth: 1 },
];

/** A value's shape with samples of its content, in as much detail as `fits` accepts, or else the least. */
export function outline(value: unknown, fits: (text: string) => boolean): string {
  let text = '';
  for (const detail of DETAILS) if (fits((text = sketch(value, detail)))) break;
  return text;
}

function sketch(value: unknown, detail: Detail): string {
  const { items, chars, fields, depth } = detail;
  if (typeof value === 'string' && value.length > chars)
    return `${JSON.stringify(`${cut(value, chars)}…`)}(${value.length} characters)`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);

  const inner = (item: unknown): string => sketch(item, { ...detail, depth: depth - 1 });
  if (Array.isArray(value)) {
    const shown = value.slice(0, depth > 0 ? items : 0).map(inner);
    return `[${[...shown, ...(value.length > shown.length ? [`…${value.length} items`] : [])].join(',')}]`;
  }
  const entries = Object.entries(value);
  const most = depth > 0 ? fields : 0;
  // Later requests refer to ids, so those are the last to go.
  const kept = entries.length > most ? entries.toSorted(([a], [b]) => isId(b) - isId(a)) : entries;
  const shown = kept.slice(0, most).map(([key, item]) => `${JSON.stringify(cut(key, chars))}:${inner(item)}`);
  return `{${[...shown, ...(entries.length > most ? [`…${entries.length} fields`] : [])].join(',')}}`;
}

function isId(key: string): number {
  return Number(/(^id|[_-]id|Id|ID)$/.test(key));
}
