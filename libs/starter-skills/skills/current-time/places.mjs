import { ALIASES, COUNTRY_ALIASES } from './aliases.mjs';

/**
 * The IANA zones that a zone's name, an abbreviation, a city or a country may mean. Empty if it is unknown.
 * @param {string} place
 * @returns {string[]}
 */
export function zonesOf(place) {
  const name = plain(place);
  // "Mexico City" is a name of its own, while "New York City" and "Pacific Standard Time" only add words.
  const bare = name.replace(/^the |( standard| daylight| summer)? time( zone)?$| city$|时间$|市$/g, '');
  for (const find of [aliased, cities, countries]) {
    const zones = [...new Set([name, bare])].map(find).find((found) => found.length > 0);
    if (zones) return zones;
  }
  // Only with a slash, as ICU knows old abbreviations that mean something else today.
  const zone = place.trim().replaceAll(' ', '_');
  return zone.includes('/') && isZone(zone) ? [zone] : [];
}

/** @param {string} name */
function plain(name) {
  return name
    .normalize('NFKD')
    .replace(/[\p{M}.'’]/gu, '')
    .replace(/[\s_-]+/g, ' ')
    .trim()
    .toLowerCase();
}

/**
 * @param {string} name
 * @param {Record<string, string>} table
 */
function keysListing(name, table) {
  return Object.keys(table).filter((key) => table[key]?.split(',').map(plain).includes(name));
}

/** @param {string} name */
function aliased(name) {
  return keysListing(name, ALIASES);
}

/** @param {string} name */
function cities(name) {
  return Intl.supportedValuesOf('timeZone').filter((zone) => plain(zone).endsWith(`/${name}`));
}

/**
 * @param {string} name
 * @returns {string[]}
 */
function countries(name) {
  const letters = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'];
  const languages = ['en', 'zh'].map(
    (tag) => new Intl.DisplayNames(tag, { type: 'region', fallback: 'none' }),
  );
  const region =
    keysListing(name, COUNTRY_ALIASES)[0] ??
    letters
      .flatMap((first) => letters.map((second) => first + second))
      .find((code) => languages.some((language) => plain(language.of(code) ?? '?') === name));
  if (!region) return [];
  // A property up to Node 22, and a method since.
  /** @type {Intl.Locale & { timeZones?: string[], getTimeZones?(): string[] }} */
  const locale = new Intl.Locale(`und-${region}`);
  return locale.getTimeZones?.() ?? locale.timeZones ?? [];
}

/** @param {string} timeZone */
function isZone(timeZone) {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}
