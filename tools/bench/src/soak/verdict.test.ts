import { expect, test } from 'vitest';
import { judge } from './verdict.js';

const BUSY = { errors: 0, turns: 100, evictions: 5 };
const LEVELS_OFF = [10, 40, 50, 50, 50, 50, 50, 50];

test('what levels off in the first quarter is flat', () => {
  expect(judge({ mb: LEVELS_OFF, children: Array(8).fill(0) }, BUSY, 8)).toMatchObject({
    verdict: 'flat',
    mb_growth: 1,
    mb_a_minute: 0,
    children_growth: 1,
  });
});

test('steady growth is named, with its slope', () => {
  const series = { keys: [10, 20, 30, 40, 50, 60, 70, 80], children: [0, 0, 0, 0, 0, 0, 1, 1] };
  expect(judge(series, BUSY, 16)).toMatchObject({ verdict: 'keys grew, children grew', keys_a_minute: 5 });
});

test('a soak that failed, or did nothing, is not flat', () => {
  expect(judge({ mb: LEVELS_OFF }, { errors: 2, turns: 0, evictions: NaN }, 8).verdict).toBe(
    'errors is 2, turns is 0, evictions is NaN',
  );
});
