import { KeywordIndex } from './keyword-index.js';
import { termsOfSkill } from './skill-terms.js';
import { gramsOf, wordsOf } from './terms.js';
import type { RoutableSkill, Route, RouteRequest } from './types.js';

export interface RouterOptions {
  topK: number;
  threshold: number;
}

export class Router {
  readonly #index = new KeywordIndex();
  readonly #slots = new Map<string, number>();
  readonly #ids: string[] = [];

  constructor(readonly options: RouterOptions) {}

  put(skill: RoutableSkill): void {
    this.remove(skill.id);
    const slot = this.#ids.push(skill.id) - 1;
    this.#slots.set(skill.id, slot);
    this.#index.add(slot, termsOfSkill(skill));
  }

  remove(id: string): void {
    const slot = this.#slots.get(id);
    if (slot !== undefined) this.#index.remove(slot);
    this.#slots.delete(id);
  }

  async route({ query, visible, limit }: RouteRequest): Promise<Route> {
    const terms = new Map<string, number>();
    for (const word of wordsOf(query)) {
      terms.set(word, 1);
      for (const gram of gramsOf(word)) terms.set(gram, 0.2);
    }
    const scores = new Float32Array(this.#ids.length);
    this.#index.score(terms, scores);
    const ranked = this.#ids
      .map((id, slot) => ({ id, confidence: scores[slot]! / (scores[slot]! + 0.4) }))
      .filter(({ id, confidence }) => confidence > 0 && (visible?.(id) ?? true))
      .sort((a, b) => b.confidence - a.confidence || (a.id < b.id ? -1 : 1));
    const selected = ranked.slice(0, this.options.topK).filter((s) => s.confidence >= this.options.threshold);
    return { ranked: ranked.slice(0, limit), selected: selected.map(({ id }) => id) };
  }
}
