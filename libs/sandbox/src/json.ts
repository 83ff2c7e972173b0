const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Like JSON.parse, but an integer that a double would round, such as a 64-bit id, becomes a string of its digits. */
export function parseKeepingDigits(json: string): unknown {
  // Parsed first, as the search below takes quadratic time on text that is not JSON.
  const value: unknown = JSON.parse(json);
  if (!/\d{16}/.test(json)) return value;
  const wouldRound = (token: string): boolean =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  return JSON.parse(json.replace(STRING_OR_NUMBER, (token) => (wouldRound(token) ? `"${token}"` : token)));
}
