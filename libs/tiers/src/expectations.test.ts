import { expect, test } from 'vitest';
import { Expectations } from './expectations.js';

const chances = (byKey) => new Map(Object.entries(byKey));

test("sessions' chances add up and fade, and a session's new ones replace its old", () => {
  let now = 0;
  const expectations = new Expectations(() => now);
  expectations.set('one', chances({ a: 0.8, b: 0.5 }));
  now = 5000;
  expectations.set('two', chances({ a: 0.2 }));
  expect(expectations.chanceOf('a')).toBeCloseTo(0.6);
  now = 10_000;
  expectations.set('one', chances({ c: 1 }));
  expect(['a', 'b', 'c'].map((key) => expectations.chanceOf(key))).toEqual([expect.closeTo(0.1), 0, 1]);
});

test('what the oldest of too many sessions expected is forgotten', () => {
  const expectations = new Expectations(() => 0);
  for (let i = 0; i <= 2000; i++) expectations.set(`session-${i}`, chances({ [`key-${i}`]: 1 }));
  expect([expectations.chanceOf('key-0'), expectations.chanceOf('key-1')]).toEqual([0, 1]);
});
