import { setImmediate } from 'node:timers/promises';
import type { Catalog } from './catalog.js';
import { termsOfQuery } from './query-terms.js';
import { Shortlist } from './shortlist.js';
import { termsOfSkill } from './skill-terms.js';
import { isWord } from './terms.js';
import type { RoutableSkill } from './types.js';

/** Only a skill's neighbours can lose to it, which keeps the check short in a catalog of any size. */
const NEIGHBOURS = 30;
const MOST_EXAMPLES_OF_A_SKILL = 10;
/** Requests go on in between. */
const TRIED_AT_ONCE = 15;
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

export async function examplesLostTo(
  candidate: RoutableSkill,
  { catalog, visible = () => true, firstFor }: Trial,
): Promise<LostExample[]> {
  const terms = termsOfSkill(candidate);
  const words = new Map(
    [...terms].filter(([term]) => isWord(term)).map(([term, { weight }]) => [term, weight]),
  );
  const neighbours = new Shortlist(catalog, {
    visible: (id) => id !== candidate.id && catalog.entryOf(id)!.examples.length > 0 && visible(id),
  });
  // An example that shares no term with the candidate cannot rank it at all.
  const atRisk = ({ example }: LostExample): boolean => {
    const { words, grams } = termsOfQuery(example);
    return [...words.keys(), ...grams.keys()].some((term) => terms.has(term));
  };
  const examples = neighbours
    .byTerms(NEIGHBOURS, words)
    .leaders.map((slot) => catalog.entries[slot]!)
    .flatMap(({ id, examples }) =>
      examples.slice(0, MOST_EXAMPLES_OF_A_SKILL).map((example) => ({ id, example })),
    )
    .filter(atRisk);

  const trialId = candidate.id + TRIAL_MARK;
  const visibleAfter = (id: string): boolean => id === trialId || (id !== candidate.id && visible(id));
  /** Synchronous, so that no request can see the candidate while it is on trial. */
  function takenOf(some: LostExample[]): LostExample[] {
    catalog.put({ ...candidate, id: trialId });
    try {
      return some.filter(({ example }) => firstFor(example, visibleAfter) === trialId);
    } finally {
      catalog.remove(trialId);
    }
  }
  const lost: LostExample[] = [];
  for (let at = 0; at < examples.length; at += TRIED_AT_ONCE) {
    await setImmediate();
    const taken = takenOf(examples.slice(at, at + TRIED_AT_ONCE));
    lost.push(...taken.filter(({ id, example }) => firstFor(example, visible) === id));
  }
  return lost;
}
