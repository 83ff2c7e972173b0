import { modelCacheDir } from '@hermes/config';
import { DEFAULT_MODEL, LocalEmbedder, type Embedder, type VectorStore } from '@hermes/embeddings';
import type { RoutableSkill } from '@hermes/router';
import { round, type Benchmark, type Figures } from '../benchmark.js';
import { draw, type Example } from '../routing/sets.js';
import { routerOver } from '../routing/trials.js';
import { grownCatalog } from './grown-catalog.js';
import { vectorsOfAll } from './grown-vectors.js';
import { CHANGED, measurePlanner } from './large-planner.js';
import { timeQueries, TURN_LIMIT, type Side } from './time-queries.js';

const SIZE = 100_000;
const REQUESTS_OF_A_SET = 200;
/** The model takes far longer than the search, so fewer requests are timed with it. */
const TIMED_WITH_THE_MODEL = 120;

/** Routing with embeddings at 10,000 and 100,000 skills, and a planner that holds the 100,000 while they change. */
export const measure: Benchmark = async ({ data }) => {
  const grown = grownCatalog(data());
  const skills = Array.from({ length: SIZE + 2 * CHANGED }, (_, place) => grown.skillAt(place));
  const byLot = (a: Example, b: Example): number => draw(a.query) - draw(b.query);
  const examples = grown.examples
    .flatMap((all) => all.toSorted(byLot).slice(0, REQUESTS_OF_A_SET))
    .sort(byLot);

  const embedder = new LocalEmbedder({ model: DEFAULT_MODEL, cacheDir: modelCacheDir(process.env) });
  let store: VectorStore | undefined;
  try {
    await embedder.embed(['ready'], { kind: 'query' });
    store = await vectorsOfAll(skills);
    return {
      ...(await measurePlanner({ skills, size: SIZE, store, examples })),
      ...(await measureQueries(skills.slice(0, SIZE), examples, { embedder, store })),
    };
  } finally {
    await embedder.close();
    await store?.close();
  }
};

async function measureQueries(
  skills: RoutableSkill[],
  examples: Example[],
  { embedder: model, store }: { embedder: Embedder; store: VectorStore },
): Promise<Figures> {
  // To time the search alone, the model's answers are replayed.
  const answers = new Map<string, Float32Array[]>();
  let replaying = false;
  const embedder: Embedder = {
    model: model.model,
    async embed(texts, options) {
      const key = JSON.stringify([options.kind, texts]);
      if (!replaying || !answers.has(key)) answers.set(key, await model.embed(texts, options));
      return answers.get(key)!;
    },
    close: async () => {},
  };
  const ids = new Set(skills.map(({ id }) => id));
  async function sidesAt(size: number): Promise<Record<'usual' | 'exact', Side>> {
    const router = await routerOver(skills.slice(0, size), { embedder, store });
    const request = {
      team: 'default',
      audience: 'default',
      limit: TURN_LIMIT,
      visible: (id: string) => ids.has(id),
    };
    return {
      usual: async ({ query }) => (await router.route({ ...request, query })).ranked,
      exact: async ({ query }) => (await router.route({ ...request, query, exact: true })).ranked,
    };
  }
  const [small, large] = [await sidesAt(SIZE / 10), await sidesAt(SIZE)];
  const usual = { small: small.usual, large: large.usual };

  console.error('Timing requests, with the model and without');
  const whole = await timeQueries(examples.slice(0, TIMED_WITH_THE_MODEL), usual, { warmUp: 30 });
  replaying = true;
  for (const example of examples) await small.usual(example);
  const search = await timeQueries(examples, usual);
  console.error('Searching exactly');
  const exact = await timeQueries(examples, { small: small.exact, large: large.exact }, { warmUp: 0 });
  return {
    route_100k_vs_10k: round(whole.large.ms / whole.small.ms),
    route_ms_10k: round(whole.small.ms),
    route_ms_100k: round(whole.large.ms),
    search_100k_vs_10k: round(search.large.ms / search.small.ms),
    search_ms_10k: round(search.small.ms),
    search_ms_100k: round(search.large.ms),
    exact_search_ms_100k: round(exact.large.ms),
    hit3_10k: search.small.hit3,
    hit3_exact_10k: exact.small.hit3,
    hit3_100k: search.large.hit3,
    hit3_exact_100k: exact.large.hit3,
  };
}
