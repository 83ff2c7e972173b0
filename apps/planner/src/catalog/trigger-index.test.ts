import { compileTrigger } from '@hermes/skill-format';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { mayMatch } from './required-text.js';
import { TriggerIndex } from './trigger-index.js';

it('passes over the skills whose triggers need words that the request lacks', () => {
  const index = new TriggerIndex();
  for (let n = 100; n < 1000; n++)
    index.put(`ticket-${n}`, [`(?:please )?open queue ${n}(?: for (?<who>.+))?`]);
  index.put('time', ["(?:what time is it|what's the time)(?: in (?P<zone>.+))?", '现在几点了?']);
  index.put('sum', ['(?<sum>[\\d+]+)']);
  expect(index.candidates('Open Queue 512 for Ana')).toEqual(new Set(['sum', 'ticket-512']));
  index.remove('sum');
  expect(index.candidates("WHAT'S THE TIME")).toEqual(new Set(['time']));
  expect(index.candidates('现在几点')).toEqual(new Set(['time']));
  expect(index.candidates('hello')).toEqual(new Set());
});

it('rules out a trigger unless the request has all that it needs', () => {
  const pattern = compileTrigger('(?:what|when) is (?<n>\\d+) (?:day|week)s? ago');
  const texts = ['when is 3 days ago', 'when is two days ago', 'when is 3 hours ago'];
  expect(texts.map((text) => mayMatch(pattern, text))).toEqual([true, false, false]);
});

it('never passes over a trigger that matches', () => {
  const pieces = String.raw`a b A ab ( (?: (?= (?! (?<! (?<n> ) ) | ? * + {0} {2} {0,1} [ab] [(|] [^b] \x61 \u0062 \142 \1 \k<n> \( \| \b \w \d .`;
  const texts = [''];
  for (let at = 0; texts[at]!.length < 4; at++) texts.push(`${texts[at]}a`, `${texts[at]}B`, `${texts[at]}7`);
  let matches = 0;
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces.split(' ')), { maxLength: 7 }), (parts) => {
      const trigger = parts.join('');
      const index = new TriggerIndex();
      index.put('it', [trigger]);
      const matching = texts.filter(matcherOf(trigger));
      matches += matching.length;
      return matching.every(
        (text) => index.candidates(text).has('it') && mayMatch(compileTrigger(trigger), text.toLowerCase()),
      );
    }),
    { numRuns: 3000 },
  );
  expect(matches).toBeGreaterThan(300);
});

function matcherOf(trigger: string): (text: string) => boolean {
  try {
    const pattern = compileTrigger(trigger);
    return (text) => pattern.test(text);
  } catch {
    return () => false; // The loader refuses it.
  }
}
