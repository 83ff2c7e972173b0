const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'long' });
export const DAY_MS = 86_400_000;
const SPANS = [
  ['day', DAY_MS],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const whole = (value: number): string => WHOLE.format(value);
export const short = (value: number): string => (value < 100_000 ? whole(value) : SHORT.format(value));
export const counted = (count: number, noun: string): string =>
  `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const total = (values: number[]): number => values.reduce((sum, value) => sum + value, 0);

/** Rounded down, so that only all of something reads as 100%. */
export function percent(share: number): string {
  return `${Math.floor(share * 1000 + 1e-9) / 10}%`;
}

export function duration(ms: number): string {
  if (ms >= 1000) return `${Number((ms / 1000).toFixed(1))} s`;
  return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
}

export function bytes(size: number): string {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))}\u00a0${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

export function relative(at: number): string {
  const away = at - Date.now();
  const [unit, span] = SPANS.find(([, ms]) => Math.abs(away) >= ms) ?? [];
  if (unit && span) return RELATIVE.format(Math.trunc(away / span), unit);
  return away > 5000 ? 'within a minute' : 'just now';
}

/** Indents JSON as text. Parsing it would round long numbers, and a person approves what they read here. */
export function indented(json: string): string {
  let depth = 0;
  const line = (): string => `\n${'  '.repeat(Math.max(0, Math.min(depth, 20)))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') return (depth++, token + line());
    if (token === '}' || token === ']') return (depth--, line() + token);
    return token === ',' ? token + line() : token === ':' ? ': ' : token.trim();
  });
}
