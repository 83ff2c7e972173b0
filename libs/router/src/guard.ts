import type { Catalog } from './catalog.js';
import { Shortlist } from './shortlist.js';
import { termsOfSkill } from './skill-terms.js';
import { isWord } from './terms.js';
import type { RoutableSkill } from './types.js';

/** Only a skill's neighbours can lose to it, which keeps the check short in a catalog of any size. */
const NEIGHBOURS = 30;
const MOST_EXAMPLES_OF_A_SKILL = 10;
/** No real id has this in it, so the trial never replaces a skill. */
const TRIAL_MARK = '\0';

export interface LostExample {
  /** The skill that the example belongs to. */
  id: string;
  example: string;
}

interface Trial {
  catalog: Catalog;
  visible: ((id: string) => boolean) | undefined;
  firstFor: (query: string, visible: (id: string) => boolean) => string | undefined;
}

/** Synchronous, so that no request can see the candidate while it is on trial. */
export function examplesLostTo(
  candidate: RoutableSkill,
  { catalog, visible = () => true, firstFor }: Trial,
): LostExample[] {
  const words = new Map(
    [...termsOfSkill(candidate)].filter(([term]) => isWord(term)).map(([term, { weight }]) => [term, weight]),
  );
  const entryOf = (id: string) => catalog.entries[catalog.slotOf(id)!]!;
  const neighbours = new Shortlist(
    catalog,
    (id) => id !== candidate.id && entryOf(id).examples.length > 0 && visible(id),
  );
  neighbours.byTerms(NEIGHBOURS, words);
  const wonNow = [...neighbours.slots]
    .map((slot) => catalog.entries[slot]!)
    .flatMap(({ id, examples }) =>
      examples.slice(0, MOST_EXAMPLES_OF_A_SKILL).map((example) => ({ id, example })),
    )
    .filter(({ id, example }) => firstFor(example, visible) === id);

  const trialId = candidate.id + TRIAL_MARK;
  const visibleAfter = (id: string) => id === trialId || (id !== candidate.id && visible(id));
  catalog.put({ ...candidate, id: trialId });
  try {
    return wonNow.filter(({ example }) => firstFor(example, visibleAfter) === trialId);
  } finally {
    catalog.remove(trialId);
  }
}
