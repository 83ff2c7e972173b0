import { requiredText } from './required-text.js';

const LONGEST_KEY = 4;

/** Finds the few skills whose triggers could match a request, so that no request tries them all. */
export class TriggerIndex {
  /** Each required text is filed under one short piece of itself. A trigger that requires none is under ''. */
  private readonly byKey = new Map<string, Set<Filed>>();
  private readonly byId = new Map<string, Filed[]>();

  put(id: string, triggers: string[]): void {
    const texts = triggers.map(requiredText).flatMap((some) => (some.length > 0 ? some : ['']));
    const filed = [...new Set(texts)].map((text) => {
      const one = { id, text, key: this.leastUsedKey(text) };
      this.byKey.set(one.key, (this.byKey.get(one.key) ?? new Set<Filed>()).add(one));
      return one;
    });
    this.byId.set(id, filed);
  }

  remove(id: string): void {
    for (const one of this.byId.get(id) ?? []) {
      this.byKey.get(one.key)?.delete(one);
      if (this.byKey.get(one.key)?.size === 0) this.byKey.delete(one.key);
    }
    this.byId.delete(id);
  }

  candidates(request: string): Set<string> {
    const lower = request.toLowerCase();
    const ids = new Set<string>();
    const look = (key: string): void =>
      this.byKey.get(key)?.forEach(({ id, text }) => lower.includes(text) && ids.add(id));
    look('');
    for (let at = 0; at < lower.length; at++)
      for (let length = 1; length <= LONGEST_KEY; length++) look(lower.slice(at, at + length));
    return ids;
  }

  private leastUsedKey(text: string): string {
    const uses = (key: string): number => this.byKey.get(key)?.size ?? 0;
    let least = text.slice(0, LONGEST_KEY);
    for (let at = 1; at + LONGEST_KEY <= text.length; at++) {
      const key = text.slice(at, at + LONGEST_KEY);
      if (uses(key) < uses(least)) least = key;
    }
    return least;
  }
}

interface Filed {
  id: string;
  text: string;
  key: string;
}
