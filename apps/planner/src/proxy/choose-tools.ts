import type { HistoryMessage } from '@hermes/router';
import { hashOf } from '@hermes/skill-format';
import type { LRUCache } from 'lru-cache';
import { namesChosen, namesOf, textOf, type Message, type ProxyRequest } from './request.js';
import type { Ranking, ToolList } from './tool-list.js';

/** How many of the best tools join the set when it must change. A wide step makes the next one rare. */
export const STEP = 24;
/** Past this the set starts anew. It leaves room for searches under OpenAI's limit of 128. */
const MOST = 96;
/** It also starts anew after this many user messages, which bounds what a planner must route to rebuild it. */
const SPAN = 32;
const HISTORY_MESSAGES = 8;

/**
 * The names to forward. The conversation is replayed from its start, and the set grows at its end only
 * when a message needs a tool that it lacks. So any planner comes to the same set, and each request of a
 * conversation to the one before it. `rankings` saves the work, and holds a set still when vectors arrive.
 */
export async function chooseTools(
  list: ToolList,
  request: ProxyRequest,
  rankings: LRUCache<string, Ranking>,
): Promise<Set<string>> {
  const asked = request.messages.flatMap((message, at) => (isRequest(message) ? at : []));
  const start = asked[Math.floor((asked.length - 1) / SPAN) * SPAN] ?? 0;
  const history: HistoryMessage[] = [];
  const used = new Set<string>();
  let chosen = new Set<string>();

  async function admit(query: string): Promise<void> {
    const recent = history.slice(-HISTORY_MESSAGES);
    const key = hashOf(JSON.stringify([list.hash, query, recent]));
    const ranking = rankings.get(key) ?? (await list.route(query, recent, STEP));
    rankings.set(key, ranking);
    if (chosen.size > 0 && ranking.selected.every((name) => chosen.has(name))) return;
    const best = [...ranking.selected, ...ranking.ranked].slice(0, STEP);
    const grown = new Set([...chosen, ...used, ...best]);
    chosen = grown.size > MOST ? new Set([...used, ...best]) : grown;
  }

  // Some agents have their whole task in the system message.
  if (asked.length === 0) await admit(textOf(request.messages[0] as Message));
  for (const [at, message] of request.messages.entries()) {
    if (isRequest(message)) {
      if (at >= start) await admit(textOf(message));
      history.push({ role: 'user', content: textOf(message) });
    } else if (message.role === 'assistant') {
      const called = namesOf(message.tool_calls);
      for (const name of called) used.add(name);
      if (at >= start) for (const name of called) chosen.add(name);
      // A turn's calls and its answer are one message to the router.
      const before = history.at(-1)?.role === 'assistant' ? history.pop()?.skills : [];
      history.push({ role: 'assistant', content: textOf(message), skills: [...(before ?? []), ...called] });
    }
  }
  return new Set([...chosen, ...namesChosen(request)].filter((name) => list.byName.has(name)));
}

function isRequest(message: Message): boolean {
  return message.role === 'user' && textOf(message).trim() !== '';
}
