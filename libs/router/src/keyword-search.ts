import { Best } from './best.js';
import type { Catalog } from './catalog.js';
import { LEVELS, type KeywordIndex, type Sought } from './keyword-index.js';

const BUCKETS = 1024;

/** By slot, and all 0 between searches. Searches never wait, so every catalog can share them. */
let sums = new Float32Array(0);
let touched = new Int32Array(0);

export interface Search {
  count: number;
  /** About how many postings of visible skills to read. */
  budget: number;
  isVisible: (slot: number) => boolean;
}

/**
 * The visible skills that lead for some terms, best first. Terms are read by worth per posting until the budget is
 * spent, so the cost does not grow with the catalog. The terms left unread are the common ones, which seldom change
 * who leads, but may change the order: `exactScores` settles that.
 */
export function keywordLeaders(catalog: Catalog, sought: Sought[], search: Search): number[] {
  const { count, budget } = search;
  const cut = sought.reduce((sum, { holders }) => sum + holders, 0) > budget;
  if (cut) sought = sought.toSorted((a, b) => b.worth * a.holders - a.worth * b.holders);
  if (sums.length <= catalog.entries.length) {
    sums = new Float32Array(2 * catalog.entries.length + 1);
    touched = new Int32Array(sums.length);
  }
  let [read, spent, found] = [0, 0, 0];
  try {
    for (let allowed = budget; ;) {
      for (; read < sought.length && spent < allowed; spent += sought[read++]!.holders)
        found = addScores(catalog.keywords, sought[read]!, found);
      const { leaders, visibleShare } = leadersAmong(found, catalog, search);
      // A caller who may see few of the skills gets as many of theirs read as anyone does.
      allowed = leaders.length < count ? 4 * spent : budget / visibleShare;
      if (read === sought.length || allowed < 2 * spent) return leaders;
    }
  } finally {
    clear(found, catalog.entries.length);
  }
}

/** Returns how many slots have been touched now. */
function addScores({ postings }: KeywordIndex, { id, worth, holders }: Sought, found: number): number {
  const page = postings.page(id);
  const [scores, slots] = [sums, touched];
  for (let at = postings.start(id), end = at + holders; at < end; at++) {
    const entry = page[at]!;
    const slot = entry >>> 8;
    const before = scores[slot]!;
    // Written always and kept only if new, as a branch here could not be predicted.
    slots[found] = slot;
    found += Number(before === 0);
    scores[slot] = before + worth * (entry & 0xff);
  }
  return found;
}

function leadersAmong(
  found: number,
  { lots }: Catalog,
  { count, isVisible }: Search,
): { leaders: number[]; visibleShare: number } {
  const best = new Best(count, lots);
  const [scores, slots] = [sums, touched];
  let [asked, seen] = [0, 0];
  for (let at = 0, floor = best.floor; at < found; at++) {
    const slot = slots[at]!;
    const score = scores[slot]!;
    if (score < floor || !best.takes(slot, score)) continue;
    asked++;
    if (!isVisible(slot)) continue;
    seen++;
    best.offer(slot, score);
    floor = best.floor;
  }
  return { leaders: best.drain(), visibleShare: seen / asked };
}

function clear(found: number, length: number): void {
  if (length < 16 * found) return void sums.fill(0, 0, length);
  const [scores, slots] = [sums, touched];
  for (let at = 0; at < found; at++) scores[slots[at]!] = 0;
}

/** Gives a skill's whole score for each of several lists of terms, from one pass over the skill's own terms. */
export function exactScores({ terms }: KeywordIndex, lists: Sought[][]): (slot: number) => number[] {
  // A hash table with chains, whose entries count from 1.
  const firsts = new Int32Array(BUCKETS);
  const [nexts, ids, listOf, worths] = [[0], [0], [0], [0.5]];
  lists.forEach((sought, list) => {
    for (const { id, worth } of sought) {
      nexts.push(firsts[id & (BUCKETS - 1)]!);
      firsts[id & (BUCKETS - 1)] = ids.push(id) - 1;
      listOf.push(list);
      worths.push(worth / LEVELS);
    }
  });
  const known = new Map<number, number[]>();
  return (slot) => {
    let scores = known.get(slot);
    if (scores) return scores;
    known.set(slot, (scores = lists.map(() => 0)));
    const page = terms.page(slot);
    for (let at = terms.start(slot), end = at + terms.length(slot); at < end; at++) {
      const own = page[at]!;
      const id = own >>> 8;
      for (let entry = firsts[id & (BUCKETS - 1)]!; entry > 0; entry = nexts[entry]!)
        if (ids[entry] === id) scores[listOf[entry]!]! += worths[entry]! * (own & 0xff);
    }
    return scores;
  };
}
