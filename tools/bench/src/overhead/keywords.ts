import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { schemaTexts, wordsOf, type RoutableSkill } from '@hermes/router';
import { ADMIN, startAgent } from '../agent.js';
import { round, type Benchmark } from '../benchmark.js';
import { installApart } from '../install-apart.js';
import { readSet } from '../routing/sets.js';
import { timeQueries, TURN_LIMIT, type Side } from './time-queries.js';

const SET = 'routing/seal-tools';

type MiniSearch = new (options: object) => {
  addAll(documents: object[]): void;
  search(query: string): { id: string }[];
};

/** A request routed by keywords, through the planner's own service and the caller's filter, beside MiniSearch. */
export const measure: Benchmark = async ({ data }) => {
  const { skills, examples } = readSet(data(), SET);
  const home = await installApart('minisearch', { minisearch: '7.2.0' });
  const peer = createRequire(join(home, 'package.json'))('minisearch') as MiniSearch;
  const dataDir = mkdtempSync(join(tmpdir(), 'hsr-bench-'));
  const agent = await startAgent({
    dataDir,
    skills: [join(data(), SET, 'catalog.jsonl')],
    env: { HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword' },
  });
  try {
    const { ours, plain, tuned } = await timeQueries(examples, {
      ours: async ({ query }) => (await agent.catalog.route({ query, limit: TURN_LIMIT }, ADMIN)).ranked,
      plain: miniSearchOver(skills, peer, {}),
      // Our own stop words, stems and splitting of identifiers, which make it both quicker and better.
      tuned: miniSearchOver(skills, peer, { tokenize: wordsOf, processTerm: (term: string) => term }),
    });
    return {
      route_vs_minisearch: round(ours.ms / plain.ms),
      route_vs_minisearch_tuned: round(ours.ms / tuned.ms),
      route_keywords_ms: round(ours.ms),
      minisearch_ms: round(plain.ms),
      minisearch_tuned_ms: round(tuned.ms),
      route_keywords_hit3: ours.hit3,
      minisearch_hit3: plain.hit3,
      minisearch_tuned_hit3: tuned.hit3,
    };
  } finally {
    await agent.close();
    rmSync(dataDir, { recursive: true, force: true });
  }
};

function miniSearchOver(skills: RoutableSkill[], Peer: MiniSearch, options: object): Side {
  const index = new Peer({ fields: ['name', 'description', 'parameters'], ...options });
  index.addAll(
    skills.map(({ id, name, description, parametersJson }) => {
      const { parameters, values } = schemaTexts(parametersJson);
      return { id, name, description, parameters: [...parameters, ...values].join('\n') };
    }),
  );
  return ({ query }) => index.search(query);
}
