import { readWords } from './words.js';

const BOUNDARY = new RegExp(
  [
    String.raw`(?<=[.!?;])\s+|[\n。！？；]`,
    String.raw`,? (?:and )?(?:then|also|after that|afterwards|finally),? |,? as well as |,? and `,
    '然后|接着|另外|同时|并且|顺便|以及|，[并再还]|そして|それから|그리고',
  ].join('|'),
  'iu',
);
const MOST_CLAUSES = 12;

/** The parts of a request that may each ask for a different skill. Empty if there is only one. */
export function clausesOf(query: string): string[] {
  const pieces = query.split(BOUNDARY);
  if (pieces.length === 1) return [];
  const clauses = pieces.map((piece) => piece.trim()).filter((piece) => readWords(piece).length >= 2);
  // A long request puts what it asks for at its start or its end.
  clauses.splice(MOST_CLAUSES / 2, clauses.length - MOST_CLAUSES);
  return clauses.length > 1 ? clauses : [];
}
