import { setImmediate } from 'node:timers/promises';
import { countTokens } from '@hermes/context';
import { embedSkills, type Vectors } from '@hermes/embeddings';
import { Router, type HistoryMessage, type RoutableSkill, type RouterOptions } from '@hermes/router';
import { hashOf } from '@hermes/skill-format';
import { definitionOf, type Tool } from './request.js';

const TOOLS_BETWEEN_BREAKS = 100;

/** One client's list of tools, indexed. */
export class ToolList {
  readonly byName = new Map<string, Tool>();
  /** The provider's own tools, such as web search. They have no description to route by. */
  readonly nameless: Tool[] = [];
  /** Resolves once keywords can serve. */
  readonly indexed: Promise<void>;
  tokens = 0;
  byMeaning = false;
  private readonly router: Router;
  private readonly unembedded: RoutableSkill[] = [];

  constructor(
    readonly hash: string,
    readonly tools: Tool[],
    options: RouterOptions,
  ) {
    this.router = new Router(options);
    this.indexed = this.index();
  }

  async route(query: string, history: HistoryMessage[], limit: number): Promise<Ranking> {
    const { ranked, selected } = await this.router.route({ query, history, team: '', limit });
    return { ranked: ranked.map(({ id }) => id), selected };
  }

  async embed(vectors: Vectors, signal: AbortSignal): Promise<void> {
    await this.indexed;
    await embedSkills(this.unembedded, { ...vectors, signal });
    await this.router.loadVectors(signal);
    this.byMeaning = true;
  }

  private async index(): Promise<void> {
    for (const [at, tool] of this.tools.entries()) {
      // A long list must leave gaps for other requests.
      if (at % TOOLS_BETWEEN_BREAKS === TOOLS_BETWEEN_BREAKS - 1) await setImmediate();
      this.tokens += tokensOf([tool]);
      const { name, description, parameters } = definitionOf(tool) ?? {};
      if (name === undefined) this.nameless.push(tool);
      if (name === undefined || this.byName.has(name)) continue;
      const skill = {
        id: name,
        name,
        hash: hashOf(JSON.stringify([name, description])),
        description: description ?? '',
        parametersJson: parameters ? JSON.stringify(parameters) : '',
        keywords: [],
        examples: [],
        body: '',
      };
      this.byName.set(name, tool);
      this.router.put(skill);
      this.unembedded.push({ ...skill, parametersJson: '' });
    }
  }
}

export interface Ranking {
  /** Names, best first. */
  ranked: string[];
  /** Those that the router is confident of. */
  selected: string[];
}

export function tokensOf(tools: object[]): number {
  return tools.reduce((sum, tool) => sum + countTokens(JSON.stringify(tool)), 0);
}
