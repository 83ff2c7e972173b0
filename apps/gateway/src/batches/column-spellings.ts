import { numberReadings } from '@hermes/skill-format';
import type { Item } from './item.js';

const YEAR_LAST = /^\s*(\d\d?)[-/.](\d\d?)[-/.]\d{4}\b/;

/** The ways to read a cell, by decimal mark or by the order of its day and month. */
function spellingsOf(cell: string): string[] {
  const [, first, second] = YEAR_LAST.exec(cell)?.map(Number) ?? [];
  if (first && second) return [...(second <= 12 ? ['dmy'] : []), ...(first <= 12 ? ['mdy'] : [])];
  return /\d[.,]\d/.test(cell) ? numberReadings(cell).map(({ mark }) => mark) : [];
}

/**
 * 1,234 and 03/04/2026 read two ways, but 12,5 or 14/03/2026 in the same column shows which is meant.
 * The cells stay as they are, since only the skill's schema says whether they are text.
 */
export class ColumnSpellings {
  private readonly proven = new Map<string, Set<string>>();

  /** Learns from all of these items, and then tells each what it needs. A column that mixes two ways proves none. */
  settle(items: Item[]): void {
    const doubts = items.flatMap((item) =>
      Object.entries(item.cells ?? {}).flatMap(([column, cell]) => {
        const [only, other] = spellingsOf(cell);
        if (only && !other) this.proven.set(column, (this.proven.get(column) ?? new Set<string>()).add(only));
        return only && other ? [{ item, column, ways: [only, other] }] : [];
      }),
    );
    for (const { item, column, ways } of doubts) {
      const [way, rival] = ways.filter((each) => this.proven.get(column)?.has(each));
      if (way) item.spellings = { ...item.spellings, [column]: rival ? '' : way };
    }
  }
}
