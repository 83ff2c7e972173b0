import { mean, round, type Figures } from '../benchmark.js';

/** The most that the last quarter may be over the second. The first is left out, as caches fill in it. */
const MOST_GROWTH = 1.1;
/** Each skill's call counts are a key for 30 days, so the total must rise as skills are added. The rest is judged. */
const ONLY_SHOWN = 'redis_keys';

/**
 * For each series: its mean in the last quarter, that over the second quarter's, and its slope after the first.
 * The verdict is "flat" only if none grew, nothing failed, and each thing in `happened` did happen.
 */
export function judge(
  series: Record<string, number[]>,
  happened: Record<string, number>,
  minutes: number,
): Figures {
  const figures: Figures = {};
  const faults = Object.entries(happened)
    .filter(([name, count]) => (name === 'errors' ? count !== 0 : !(count > 0)))
    .map(([name, count]) => `${name} is ${count}`);
  for (const [name, values] of Object.entries(series)) {
    const quarter = values.length / 4;
    const [second, last] = [mean(values.slice(quarter, 2 * quarter)), mean(values.slice(3 * quarter))];
    const growth = last === second ? 1 : last / second;
    figures[name] = round(last, 1);
    figures[`${name}_growth`] = round(growth);
    figures[`${name}_a_minute`] = round((slopeOf(values.slice(quarter)) * values.length) / minutes);
    if (name !== ONLY_SHOWN && !(growth <= MOST_GROWTH)) faults.push(`${name} grew`);
  }
  return { verdict: faults.join(', ') || 'flat', ...happened, ...figures };
}

/** By least squares, for each step. */
function slopeOf(values: number[]): number {
  const middle = (values.length - 1) / 2;
  return mean(values.map((value, i) => value * (i - middle))) / mean(values.map((_, i) => (i - middle) ** 2));
}
