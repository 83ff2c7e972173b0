import { ALIASES } from './aliases.mjs';
import { zonesOf } from './places.mjs';

const MINUTE_MS = 60_000;
const LOCAL = /^(|local|here|本地|当地)$/i;

/** @param {{ timezone?: string }} args */
export default async ({ timezone }) => {
  const now = new Date();
  const place = timezone?.trim() ?? '';
  const readings = clocksOf(place, now).map(({ zone, offset }) => reading(now, zone, offset));
  const [first] = readings;
  if (!first) {
    throw new Error(`"${place}" is not a place that I know. Give a time zone such as Asia/Tokyo, or UTC+9.`);
  }
  if (readings.length > 1) {
    const times = readings.map(({ time, weekday, timezone }) => `${time} on ${weekday} in ${timezone}`);
    return { readings, summary: `"${place}" has more than one time: ${times.join('; ')}.` };
  }

  const date = new Date(first.date).toLocaleDateString('en-GB', { dateStyle: 'long', timeZone: 'UTC' });
  const named = LOCAL.test(place) ? first.timezone : place;
  const details = new Set([first.timezone, `UTC${first.utc_offset}`].filter((detail) => detail !== named));
  const where = details.size > 0 ? `${named} (${[...details].join(', ')})` : named;
  return { ...first, summary: `It is ${first.time} on ${first.weekday}, ${date} in ${where}.` };
};

/**
 * One clock for each different time that it is in `place`. Offsets are minutes east of UTC.
 * @param {string} place
 * @param {Date} now
 */
function clocksOf(place, now) {
  const fixed = parseOffset(place);
  if (fixed !== undefined) return [{ zone: `UTC${formatOffset(fixed)}`, offset: fixed }];

  const zones = LOCAL.test(place) ? [localZone()] : zonesOf(place);
  // Of the zones that agree, the one with an alias is the best known, so it speaks for them.
  const clocks = zones
    .toSorted((a, b) => Number(b in ALIASES) - Number(a in ALIASES))
    .map((zone) => ({ zone, offset: offsetOf(zone, now) }));
  return clocks.filter(({ offset }, i) => clocks.findIndex((other) => other.offset === offset) === i);
}

/** The runtime passes the user's zone in TZ, which Intl reads. */
function localZone() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return timeZone && timeZone !== 'Etc/Unknown' ? timeZone : 'UTC';
}

/**
 * @param {string} timeZone
 * @param {Date} now
 */
function offsetOf(timeZone, now) {
  const parts = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }).formatToParts(now);
  return parseOffset(parts.find(({ type }) => type === 'timeZoneName')?.value ?? '') ?? 0;
}

/** @param {string} text Such as "UTC+8", "GMT-03:30" or "+0545". */
function parseOffset(text) {
  const [, sign, hours, minutes = 0] =
    /^(?:utc|gmt)? ?([+−-]) ?(0?\d|1[0-4])(?::?([0-5]\d))?$/i.exec(text) ?? [];
  return sign ? (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) : undefined;
}

/** @param {number} offset */
function formatOffset(offset) {
  return (offset < 0 ? '-' : '+') + new Date(Math.abs(offset) * MINUTE_MS).toISOString().slice(11, 16);
}

/**
 * @param {Date} now
 * @param {string} timezone
 * @param {number} offset
 */
function reading(now, timezone, offset) {
  // Shifted so that its UTC fields show the wall clock, which serves named zones and bare offsets alike.
  const wall = new Date(now.getTime() + offset * MINUTE_MS);
  const stamp = wall.toISOString();
  return {
    timezone,
    date: stamp.slice(0, 10),
    time: stamp.slice(11, 16),
    weekday: wall.toLocaleDateString('en', { weekday: 'long', timeZone: 'UTC' }),
    utc_offset: formatOffset(offset),
    iso: stamp.slice(0, 19) + formatOffset(offset),
  };
}
