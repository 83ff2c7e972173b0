import type { KeywordIndex } from './keyword-index.js';
import type { QueryTerms } from './query-terms.js';
import { FIELDS } from './skill-terms.js';

const { name, description, keywords, examples, parameters, values, body } = FIELDS;
/** The fields in which an author says what a skill is for. */
const DESCRIBING = name.bit | description.bit | keywords.bit | examples.bit;

/** A word of the request. There is one object for each, which all its matches share. */
export interface Asked {
  worth: number;
  /** A skill could be expected to hold it, unlike a number or a pair of characters that straddles two words. */
  plain: boolean;
}

/** The words that a skill shares with a request. */
class Held {
  /** Those in a describing field, how many of them are plain, and the highest worth among them. */
  readonly matched: Asked[] = [];
  plainWords = 0;
  rarest = 0;
  /** Their worth, by where they are. */
  inName = 0;
  inDescription = 0;
  inExamples = 0;
  inValues = 0;
  onlyInParameters = 0;
  onlyInBody = 0;
  /** The rarity of all the words of a field, and of the shared ones. */
  name = 0;
  nameFound = 0;
  description = 0;
  descriptionFound = 0;
}

/** `asked` goes by the index's ids, and so lacks the words that no skill holds. `plainWords` counts those too. */
export function askedIn(
  { distinct, words }: QueryTerms,
  index: KeywordIndex,
): { asked: Map<number, Asked>; plainWords: number } {
  const asked = new Map<number, Asked>();
  let plainWords = 0;
  for (const { term, kind, text } of distinct) {
    const plain = kind === 'spaced' || (kind === 'unspaced' && text.length === 1);
    const id = index.idOf(term);
    if (plain) plainWords++;
    if (id !== undefined) asked.set(id, { worth: words.get(term)! * index.rarityAt(id), plain });
  }
  return { asked, plainWords };
}

export function heldBy(slot: number, asked: Map<number, Asked>, index: KeywordIndex): Held {
  const held = new Held();
  index.forEachWord(slot, (id, fields) => {
    const word = asked.get(id);
    if (fields & (name.bit | description.bit)) {
      const rarity = index.rarityAt(id);
      if (fields & name.bit) held.name += rarity;
      if (fields & description.bit) held.description += rarity;
      if (word && fields & name.bit) held.nameFound += rarity;
      if (word && fields & description.bit) held.descriptionFound += rarity;
    }
    if (!word) return;
    const { worth } = word;
    if (fields & (name.bit | keywords.bit)) held.inName += worth;
    if (fields & (examples.bit | keywords.bit)) held.inExamples += worth;
    if (fields & values.bit) held.inValues += worth;
    if (fields & DESCRIBING) {
      held.matched.push(word);
      held.inDescription += worth;
      held.rarest = Math.max(held.rarest, worth);
      if (word.plain) held.plainWords++;
    } else {
      if (fields & parameters.bit) held.onlyInParameters += worth;
      if (fields & body.bit) held.onlyInBody += worth;
    }
  });
  return held;
}
