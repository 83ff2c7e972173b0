import { suiteThatNeeds } from '@hermes/testing';
import { afterAll, expect, test } from 'vitest';
import { call, cleanUp, hasPython } from './harness.js';

// Fourteen hours ahead of UTC, so its date is another for most of the day.
process.env.TZ = 'Pacific/Kiritimati';
afterAll(cleanUp);

suiteThatNeeds({ Python: hasPython }, 'date-math', () => {
  test.each([
    [{ date: '2024-01-31', add: '1 month' }, '2024-02-29'],
    [{ date: '29 Feb 2024', subtract: '1 year' }, '2023-02-28'],
    [{ date: 'December 30th, 2024', add: '1 week and 2 days' }, '2025-01-08'],
    [{ date: '2025年3月5日', add: '-2个月' }, '2025-01-05'],
    [{ date: '25/03/2025', add: '10' }, '2025-04-04'],
    [{ date: '2025-03-07', add: '1 business day' }, '2025-03-10'],
    [{ date: '2025-03-08', add: '5 business days' }, '2025-03-14'],
    [{ date: '2025-03-10', subtract: '11 working days' }, '2025-02-21'],
  ])('%j is %s', async (args, date) => {
    expect((await call('date-math', args)).date).toBe(date);
  });

  test('counts days, business days and calendar months, in either direction', async () => {
    expect(await call('date-math', { date: '2024-01-31', until: '2025-03-03' })).toMatchObject({
      days: 397,
      business_days: 283,
      calendar: { years: 1, months: 1, days: 3 },
    });
    expect((await call('date-math', { date: '2025-03-03', until: '2025-03-01' })).days).toBe(-2);
  });

  test('counts to the next time that a date with no year comes', async () => {
    expect((await call('date-math', { date: '2025-12-26', until: 'Dec 25' })).to).toBe('2026-12-25');
    expect((await call('date-math', { date: '2025-01-01', until: 'Feb 29' })).to).toBe('2028-02-29');
  });

  test("today is the user's", async () => {
    const today = () => new Date().toLocaleDateString('sv', { timeZone: 'Pacific/Kiritimati' });
    const [before, { date }, after] = [today(), await call('date-math', {}), today()];
    expect([before, after]).toContain(date);
  });

  test.each([
    [{ date: '01/02/2025' }, /2025-02-01 or 2025-01-02/],
    [{ date: '2025-02-30' }, /not a day in the calendar/],
    [{ date: 'next payday' }, /YYYY-MM-DD/],
    [{ add: '1.5 months' }, /whole days/],
    [{ add: '3 hours' }, /whole days/],
    [{ add: '99999 years' }, /years 1 to 9999/],
  ])('%j is refused with its cause', async (args, cause) => {
    await expect(call('date-math', args)).rejects.toThrow(cause);
  });
});
