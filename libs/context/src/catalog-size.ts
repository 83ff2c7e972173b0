import type { Skill } from '@hermes/proto';
import { countTokens } from './tokens.js';
import { nativeTool } from './tools.js';

const EXCERPT_CHARS = 400;
/** Counting more would keep the user waiting, and move the figure by less than a percent or two. */
const SAMPLED_SKILLS = 600;
/** About one token each: within 5% on English catalogs and instructions, and 15% on Chinese. */
const PIECE = /[A-Za-z]{1,10}|\d{1,3}|[!-/:-@[-`{-~]{1,4}|[\x80-\uffff]{1,2}|\n+/g;

const countPieces = (text: string): number => text.match(PIECE)?.length ?? 0;

/** What a prompt with every skill in it would take, without keeping every skill's instructions. */
export class CatalogSize {
  private readonly bodies = new Map<string, { length: number; excerpt: string }>();

  note({ id, body }: Skill): void {
    const start = Math.max(0, (body.length - EXCERPT_CHARS) >> 1);
    // Copied, as a slice would keep the whole body alive.
    const excerpt = Buffer.from(body.slice(start, start + EXCERPT_CHARS)).toString();
    if (excerpt) this.bodies.set(id, { length: body.length, excerpt });
    else this.forget(id);
  }

  forget(id: string): void {
    this.bodies.delete(id);
  }

  /** Each skill as an OpenAI tool definition, plus its instructions. A `rough` figure needs no tokenizer. */
  measure(skills: Skill[], { rough = false } = {}): { tokens: number; estimated: boolean } {
    const count = rough ? countPieces : countTokens;
    const stride = Math.ceil(skills.length / SAMPLED_SKILLS);
    const sample = skills.filter((_, i) => i % stride === 0);
    let [tokens, estimated] = [0, rough || stride > 1];
    for (const skill of sample) {
      tokens += count(JSON.stringify(nativeTool(skill)));
      const body = this.bodies.get(skill.id);
      if (!body) continue;
      tokens += (count(body.excerpt) * body.length) / body.excerpt.length;
      estimated ||= body.length > EXCERPT_CHARS;
    }
    return { tokens: Math.round((tokens * skills.length) / Math.max(sample.length, 1)), estimated };
  }
}
