import type { Catalog } from './catalog.js';
import { conversationSignals } from './conversation-signals.js';
import { keywordSignals, type KeywordMatch } from './keyword-signals.js';
import { lessonSignals } from './lesson-signals.js';
import { meaningSignals } from './meaning-signals.js';
import type { QueryMeaning } from './meanings.js';
import type { Features } from './network.js';
import { termsOfQuery } from './query-terms.js';
import { Shortlist } from './shortlist.js';
import { chattiness, isSmallTalk } from './small-talk.js';
import type { TeamLessons } from './team-lessons.js';
import type { RouteRequest } from './types.js';

/** A shorter message in a conversation means whatever the conversation makes it mean. */
const FEWEST_WORDS_TO_STAND_ALONE = 4;
/** Of the skills that share a name in the request, those whose keywords match best. */
const MOST_NAMESAKES = 50;

export interface Candidate extends Omit<KeywordMatch, 'features'> {
  id: string;
  /** A group from each signal. */
  features: Features[];
  /** It served this very request before. */
  confirmed: boolean;
  /** From 0 to 1: how much the request resembles one that the skill was rejected for. */
  rejected: number;
}

/** All that is known about a request, before any fitted weight is applied. */
export interface Evidence {
  mode: 'keyword' | 'semantic';
  smallTalk: boolean;
  chattiness: number;
  catalogSize: number;
  candidates: Candidate[];
  /** For each name in the request, the ids of the skills that bear it. */
  named: Set<string>[];
  /** Weaker matches, best first, enough to fill the request's limit. */
  others: string[];
}

export interface Sources {
  catalog: Catalog;
  clauses: string[];
  meaning: QueryMeaning | undefined;
  lessons: TeamLessons | undefined;
}

export function gatherEvidence(
  request: RouteRequest,
  { catalog, clauses, meaning, lessons }: Sources,
): Evidence {
  const { query, history = [], team, limit } = request;
  const idOf = (slot: number) => catalog.entries[slot]!.id;
  const terms = termsOfQuery(query);
  const shortlist = new Shortlist(catalog, request);

  const byKeywords = keywordSignals({ terms, clauses, limit }, catalog, shortlist);
  const byConversation = conversationSignals(history, catalog, shortlist);
  const byLessons =
    lessons && lessonSignals(lessons, { words: terms.words, vector: meaning?.whole }, catalog, shortlist);
  const named = catalog
    .namedIn(query)
    .map(
      (slots) =>
        new Set(
          shortlist
            .pick(
              MOST_NAMESAKES,
              slots.filter(shortlist.isVisible),
              (slot) => 1 + byKeywords.overall.scoreOf(slot),
            )
            .leaders.map(idOf),
        ),
    );
  const standsAlone = history.length === 0 || terms.words.size >= FEWEST_WORDS_TO_STAND_ALONE;
  const confirmed = (standsAlone && lessons?.confirmedFor(team, terms)) || [];
  for (const id of confirmed) shortlist.add(catalog.slotOf(id));
  const rejected = lessons?.rejectedFor(terms.words);
  const byMeaning = meaning && meaningSignals({ meaning, limit }, byKeywords.overall, catalog, shortlist);

  const candidates = [...shortlist.slots].map((slot): Candidate => {
    const id = idOf(slot);
    const { features, matched, described, byClause } = byKeywords.matchOf(slot);
    const groups = [features, byConversation?.(slot), byLessons?.(slot), byMeaning?.featuresOf(slot)];
    return {
      id,
      features: groups.filter((group) => group !== undefined),
      matched,
      described,
      byClause,
      confirmed: confirmed.includes(id),
      rejected: rejected?.get(id) ?? 0,
    };
  });
  const weaker =
    limit > candidates.length ? [...byKeywords.overall.leaders, ...(byMeaning?.leaders ?? [])] : [];
  return {
    mode: byMeaning ? 'semantic' : 'keyword',
    smallTalk: isSmallTalk(query),
    chattiness: chattiness(terms.distinct.map(({ text }) => text)),
    catalogSize: catalog.size,
    candidates,
    named,
    others: [...new Set(weaker)].filter((slot) => !shortlist.slots.has(slot)).map(idOf),
  };
}
