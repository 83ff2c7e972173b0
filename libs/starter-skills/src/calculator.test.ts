import { expect, test } from 'vitest';
import calculate from '../skills/calculator/main.mjs';

test.each([
  ['2 + 3 * 4', 14],
  ['10 - 4 - 3', 3],
  ['2^3^2', 512],
  ['-2^2', -4],
  ['2**-2', 0.25],
  ['1 / -4', -0.25],
  ['0.1 + 0.2', 0.3],
  ['1/3*3', 1],
  ['2^64', '18446744073709551616'],
  ['123456789 * 987654321', '121932631112635269'],
  ['1,234.5 × 2', 2469],
  ['max(1,234)', 234],
  ['2(3 + 4)', 14],
  ['3x4', 12],
  ['5² + 1e3', 1025],
  ['80 + 15%', 92],
  ['10% + 15%', 0.25],
  ['10 % 3', 1],
  ['-7 mod 3', 2],
  ['5!', 120],
  ['round(2.675, 2)', 2.68],
  ['round(-2.5)', -3],
  ['floor(-1.5) + ceil(1.2)', 0],
  ['sin(30 deg)', 0.5],
  ['sin(pi)', 0],
  ['log(1000) + log2(8) + ln(e)', 7],
  ['（１＋２）×３＝', 9],
])('%s is %s', async (expression, result) => {
  expect((await calculate({ expression })).result).toBe(result);
});

test('a rounded result is marked as one', async () => {
  expect((await calculate({ expression: '2/3' })).summary).toBe('2/3 ≈ 0.666666666666667');
  expect((await calculate({ expression: '1/8' })).summary).toBe('1/8 = 0.125');
});

test.each([
  ['1/0', /divides by zero/],
  ['sqrt(-1)', /no real value/],
  ['tan(90 deg)', /infinite/],
  ['9^9^9', /too large/],
  ['1000!', /0 to 170/],
  ['1,5 + 2', /decimals with a point/],
  ['1 000', /Expected an operator/],
  ['1.2.3', /Expected an operator/],
  ['(1 + 2', /Expected "\)"/],
  ['sqrt(1, 2)', /cannot take 2/],
  ['constructor(1)', /no meaning/],
])('%s is refused with its cause', async (expression, cause) => {
  await expect(calculate({ expression })).rejects.toThrow(cause);
});
