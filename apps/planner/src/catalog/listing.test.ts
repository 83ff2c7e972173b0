import { expect, it } from 'vitest';
import { Listing } from './listing.js';

it("lists a team's own, shared and common ids in order, through any changes", () => {
  const sharings = [
    undefined,
    { team: 'red', sharedWith: [] },
    { team: 'blue', sharedWith: ['red', 'blue'] },
    { team: 'red', sharedWith: ['*', 'blue'] },
    { team: 'blue', sharedWith: [] },
  ];
  const all = Array.from({ length: 5000 }, (_, n) => ({ id: `s${(n * 7919) % 5000}`, kind: n % 5 }));
  const isGone = ({ id }: { id: string }): boolean => id < 's3' || id.endsWith('77');
  const listing = new Listing();
  for (const { id, kind } of all) listing.add(id, sharings[kind]);
  for (const { id, kind } of all.filter(isGone)) listing.remove(id, sharings[kind]);

  const ofRed = all
    .filter((one) => one.kind < 4 && !isGone(one))
    .map(({ id }) => id)
    .sort();
  expect([...listing.after('', 'red')]).toEqual(ofRed);
  expect([...listing.after(ofRed[700]!, 'red')]).toEqual(ofRed.slice(701));
  expect([...listing.after('t', 'red')]).toEqual([]);
});
