import type { Catalog } from './catalog.js';
import { termsOfQuery } from './query-terms.js';
import type { Shortlist } from './shortlist.js';
import { FIELDS } from './skill-terms.js';
import type { Terms } from './terms.js';
import type { Features } from './network.js';
import type { HistoryMessage } from './types.js';

const MESSAGES_READ = 24;
const MOST_SKILLS_OF_A_TURN = 8;
const LONGEST_MESSAGE = 1000;

/**
 * What the conversation so far says for each skill. Whether the subject has changed is not decided here:
 * the ranker weighs these against how strongly the new message matches something by itself.
 */
export function conversationSignals(
  history: HistoryMessage[],
  catalog: Catalog,
  shortlist: Shortlist,
): ((slot: number) => Features) | undefined {
  const latestFirst = history.slice(-MESSAGES_READ).reverse();
  const asked = latestFirst.filter(({ role }) => role === 'user');
  const replies = latestFirst.filter(({ role }) => role === 'assistant');
  if (latestFirst.length === 0) return undefined;

  const usedByTurn = replies.map(({ skills = [] }) =>
    skills
      .slice(-MOST_SKILLS_OF_A_TURN)
      .map((id) => catalog.slotOf(id))
      .filter((slot): slot is number => shortlist.add(slot)),
  );
  const latest = usedByTurn.find((slots) => slots.length > 0) ?? [];
  const turnsRunning = usedByTurn.findIndex((slots) => !slots.some((slot) => latest.includes(slot)));
  const kin = shortlist.byTerms(8, describingWords(latest, catalog));
  const earlier = shortlist.byTerms(5, fadingWords(asked.slice(0, 3)));
  const reply = shortlist.byTerms(3, fadingWords(replies.slice(0, 1)));

  const replyAsks = /[?？]/.test(replies[0]?.content ?? '') ? 1 : 0;

  return (slot) => ({
    inConversation: 1,
    skillsWereUsed: latest.length > 0 ? 1 : 0,
    lastTurnUsedSkills: usedByTurn[0]?.length ? 1 : 0,
    turnsOnSubject: latest.length > 0 ? Math.log1p(turnsRunning < 0 ? usedByTurn.length : turnsRunning) : 0,
    replyAsks,
    usedLast: latest.includes(slot) ? 1 / latest.length : 0,
    usedEarlier: !latest.includes(slot) && usedByTurn.some((slots) => slots.includes(slot)) ? 1 : 0,
    likeUsedLast: latest.includes(slot) ? 0 : kin.scoreOf(slot) / (kin.best || 1),
    earlierMessages: earlier.scoreOf(slot) / (earlier.best + 0.3),
    lastReply: reply.scoreOf(slot) / (reply.best + 0.3),
  });
}

/** Finds a skill's siblings, such as the one that books what it searched for. */
function describingWords(slots: number[], catalog: Catalog): Terms {
  const words: Terms = new Map();
  const describing = FIELDS.name.bit | FIELDS.description.bit | FIELDS.parameters.bit;
  for (const slot of slots) {
    catalog.keywords.forEachWord(slot, (id, fields) => {
      if (fields & describing) words.set(catalog.keywords.termAt(id), 1);
    });
  }
  return words;
}

function fadingWords(latestFirst: HistoryMessage[]): Terms {
  const terms: Terms = new Map();
  latestFirst.forEach(({ content }, age) => {
    for (const [word, weight] of termsOfQuery(content.slice(0, LONGEST_MESSAGE)).words) {
      terms.set(word, Math.max(terms.get(word) ?? 0, weight * 0.6 ** age));
    }
  });
  return terms;
}
