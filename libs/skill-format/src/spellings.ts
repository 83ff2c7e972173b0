// Names, numbers and flags as people type them, for manifests, configuration and batch files alike.

const SIGNED = /^(?:([+-]?)([^()-]+|[^()]+e-\d+)|\((.+)\)|(.+)-)$/i;
/** By decimal mark. Groups of two before the last group of three are the Indian style: 12,34,567. */
const DIGITS = Object.entries({ '.': ",' _", ',': ".' _" }).map(([mark, separators]) => {
  const grouped = `[1-9]\\d{0,2}(?<s>[${separators}])(?:(?:\\d{3}\\k<s>)*|(?:\\d\\d\\k<s>)+)\\d{3}`;
  const whole = `(?<whole>${grouped}|\\d+|(?=\\.\\d))`;
  return { mark, pattern: new RegExp(`^${whole}(?:[${mark}](?<fraction>\\d+))?(?<power>e[+-]?\\d+)?$`, 'i') };
});
const MAX_NUMBER_CHARS = 100;

/** `Max days`, `maxDays` and `MAX_DAYS` give the same. */
export function looseKey(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}

/** The one of `known` that was meant, or else the name as it is. */
export function nameAmong(known: string[], name: string): string {
  if (known.includes(name)) return name;
  const key = looseKey(name);
  return known.find((each) => looseKey(each) === key) ?? name;
}

/** With its keys spelt as in `known`. A key that is given in two spellings keeps both, so that neither is lost. */
export function withKeysAmong(known: string[], record: object): Record<string, unknown> {
  const renamed = new Map<string, unknown>();
  for (const [key, value] of Object.entries(record)) {
    const name = nameAmong(known, key);
    renamed.set(Object.hasOwn(record, name) || renamed.has(name) ? key : name, value);
  }
  return Object.fromEntries(renamed);
}

/** What a text is worth under each decimal mark that fits it: 1,5 has one reading, and 1,500 has two. */
export function numberReadings(written: string): { mark: string; value: number }[] {
  if (written.length > MAX_NUMBER_CHARS) return [];
  // NFKC turns full-width digits and the many narrow spaces into plain ones.
  const text = written.normalize('NFKC').trim().replace(/[−–]/g, '-').replaceAll('’', "'");
  const [, sign, plain, bracketed, trailed] = SIGNED.exec(text) ?? [];
  return DIGITS.flatMap(({ mark, pattern }) => {
    const {
      whole,
      fraction = '',
      power = '',
    } = pattern.exec(plain ?? bracketed ?? trailed ?? '')?.groups ?? {};
    const size = whole === undefined ? NaN : Number(`0${whole.replace(/\D/g, '')}.${fraction}${power}`);
    return Number.isFinite(size) ? [{ mark, value: plain && sign !== '-' ? size : -size }] : [];
  });
}

/**
 * The number, or else words that say why there is none and what to write.
 * Of two readings, `mark` chooses one; so does `whole`, where the other has a fraction.
 */
export function readNumber(text: string, { whole = false, mark = '' } = {}): number | string {
  const readings = numberReadings(text);
  const all = [...new Set(readings.map(({ value }) => value))];
  const chosen = readings.find((reading) => reading.mark === mark)?.value;
  const [value, other] = whole && all.some(Number.isInteger) ? all.filter(Number.isInteger) : all;
  if (chosen !== undefined) return chosen;
  if (value === undefined) return 'is not a number; write digits alone, with no unit';
  if (other === undefined) return value;
  const [small, large] = [value, other].sort((a, b) => Math.abs(a) - Math.abs(b)) as [number, number];
  return `can be read two ways; write ${large} or ${Number.isInteger(small) ? small : small.toFixed(4)}`;
}

/** In the words of spreadsheets too, which translate TRUE and FALSE. */
export function readFlag(text: string): boolean | undefined {
  const word = looseKey(text);
  if (/^(true|yes|y|on|1|是|wahr|vrai|verdadero)$/.test(word)) return true;
  return /^(false|no|n|off|0|否|falsch|faux|falso)$/.test(word) ? false : undefined;
}
