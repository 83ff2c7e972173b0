const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);

/** Each day that the text could mean, in ISO 8601: none, one, or two for the likes of 03/04/2026. */
export function readDate(given: string): string[] {
  const text = given.trim().toLowerCase();
  const parts = (pattern: RegExp): string[] | undefined => pattern.exec(text)?.slice(1);
  const yearFirst = parts(/^(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号]?$/);
  const yearLast = parts(/^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/);
  const monthFirst = parts(/^([a-z]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})$/);
  const dayFirst = parts(/^(\d\d?)(?:st|nd|rd|th)?(?: of)?[ -]([a-z]{3,9})\.?,?[ -](\d{4})$/);
  const readings = [
    yearFirst && iso(yearFirst[0], yearFirst[1], yearFirst[2]),
    yearLast && iso(yearLast[2], yearLast[0], yearLast[1]),
    yearLast && iso(yearLast[2], yearLast[1], yearLast[0]),
    monthFirst && iso(monthFirst[2], monthNumber(monthFirst[0]), monthFirst[1]),
    dayFirst && iso(dayFirst[2], monthNumber(dayFirst[1]), dayFirst[0]),
  ];
  return [...new Set(readings.filter((day) => day !== undefined))];
}

/** Likewise for a day and a time. One with no zone names no moment, and so has no reading. */
export function readDateTime(given: string): string[] {
  const found = /^(.{8,30}?)[ T,]{1,2}(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?(Z|UTC|[+-]\d\d:\d\d)$/i.exec(
    given.trim(),
  );
  const [, day = '', hour = '', minute = '', second = ':00', zone = ''] = found ?? [];
  const time = `T${hour.padStart(2, '0')}:${minute}${second}${/^[+-]/.test(zone) ? zone : 'Z'}`;
  return readDate(day).map((date) => date + time);
}

function monthNumber(name = ''): string {
  return String(MONTHS.findIndex((month) => month.startsWith(name)) + 1);
}

function iso(year = '', month = '', day = ''): string | undefined {
  const text = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  // The 30th of February would come back as a day in March.
  return (new Date(text).toJSON() as string | null)?.startsWith(text) ? text : undefined;
}
