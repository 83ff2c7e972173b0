import { afterEach, expect, test, vi } from 'vitest';
import { ALIASES } from '../skills/current-time/aliases.mjs';
import currentTime from '../skills/current-time/main.mjs';

// In this process, so that the clock can be set.
function at(instant, timezone) {
  vi.useFakeTimers({ now: new Date(instant), toFake: ['Date'] });
  return currentTime({ timezone });
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test.each([
  ['Tokyo', '2025-07-02T05:30:00+09:00'],
  ['东京', '2025-07-02T05:30:00+09:00'],
  ['北京时间', '2025-07-02T04:30:00+08:00'],
  ['japan', '2025-07-02T05:30:00+09:00'],
  ['德国', '2025-07-01T22:30:00+02:00'],
  ['new york city', '2025-07-01T16:30:00-04:00'],
  ['Mexico City', '2025-07-01T14:30:00-06:00'],
  ['São Paulo', '2025-07-01T17:30:00-03:00'],
  ['Asia/Kathmandu', '2025-07-02T02:15:00+05:45'],
  ['Pacific Standard Time', '2025-07-01T13:30:00-07:00'],
  ['EST', '2025-07-01T16:30:00-04:00'],
  ['GMT+8', '2025-07-02T04:30:00+08:00'],
  ['utc-3:30', '2025-07-01T17:00:00-03:30'],
  ['UTC', '2025-07-01T20:30:00+00:00'],
])('in %s it is %s', async (place, iso) => {
  expect((await at('2025-07-01T20:30:00Z', place)).iso).toBe(iso);
});

test('summer time starts at the right instant', async () => {
  expect((await at('2025-03-30T00:59:00Z', 'London')).time).toBe('00:59');
  expect((await at('2025-03-30T01:00:00Z', 'London')).summary).toBe(
    'It is 02:00 on Sunday, 30 March 2025 in London (Europe/London, UTC+01:00).',
  );
});

test("with no place it is the user's own time", async () => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  expect(await at('2025-07-01T20:30:00Z')).toMatchObject({ timezone: 'Asia/Tokyo', weekday: 'Wednesday' });
});

test.each([
  ['CST', ['Asia/Shanghai', 'America/Chicago']],
  ['the United States', ['America/New_York', 'America/Los_Angeles']],
])('%s gets each of its times', async (place, zones) => {
  const { readings } = await at('2025-07-01T20:30:00Z', place);
  expect(readings.map(({ timezone }) => timezone)).toEqual(expect.arrayContaining(zones));
});

test.each(['Narnia', 'UTC+25', 'Paris, Texas'])('%s is refused, not guessed', async (timezone) => {
  await expect(currentTime({ timezone })).rejects.toThrow(/such as Asia\/Tokyo/);
});

test('every alias leads to a real zone', async () => {
  for (const timezone of Object.keys(ALIASES))
    expect((await currentTime({ timezone })).timezone).toBe(timezone);
});
