import type { Vectors } from '@hermes/embeddings';
import { messageOf } from '@hermes/errors';
import { decide, evaluate, type Evaluation, type Route } from '@hermes/router';
import { mean, round, type Benchmark, type Figures } from '../benchmark.js';
import { embedderAlone, plainBm25, rankFusion, routeBy } from './baselines.js';
import { cachedVectors, flag } from './cached-vectors.js';
import { fitJudges, heldOutJudges, saveWeights } from './fit.js';
import { observe } from './observe.js';
import {
  DIALOGUE_SETS,
  NO_TOOL_SET,
  readSet,
  ROUTING_SETS,
  withoutReplies,
  type Example,
  type LabelledSet,
} from './sets.js';
import {
  DEFAULTS,
  inSmallCatalogs,
  LIMIT,
  needsNewSkill,
  requestOf,
  routerOver,
  taught,
  untaught,
  type Trial,
} from './trials.js';

type RouteOf = (trial: Trial, set: LabelledSet) => Promise<Route>;
/** By way of routing, such as `bm25` or `learned`. */
type Results = Map<string, Evaluation<Example>>;

/** docs/routing.md describes the flags and the figures. */
export const run: Benchmark = async (options) => {
  const data = options.data();
  const vectors = options.args.includes('--keywords-only') ? undefined : await usableVectors(options.args);
  try {
    if (options.args.includes('--fit')) {
      if (!vectors) throw new Error('Fitting needs the embedding model.');
      const keyword = fitJudges(await observe(data));
      await saveWeights({ keyword, semantic: fitJudges(await observe(data, vectors)) });
    }
    const heldOut = flag(options.args, '--held-out');
    const figures: Figures = {
      embedder: vectors?.embedder.model ?? 'none',
      weights: heldOut ? `held out by ${heldOut}` : 'shipped',
    };
    if (options.args.includes('--fit')) return figures;
    const routeOf: RouteOf = heldOut
      ? await heldOutRouting(heldOut, data, vectors)
      : (trial) => trial.router.route(requestOf(trial));
    const bench = { data, vectors, routeOf };
    return { ...figures, ...(await single(bench)), ...(await dialogues(bench)), ...(await applying(bench)) };
  } finally {
    await vectors?.embedder.close();
    await vectors?.store.close();
  }
};

interface Bench {
  data: string;
  vectors: Vectors | undefined;
  routeOf: RouteOf;
}

async function usableVectors(args: string[]): Promise<Vectors | undefined> {
  const vectors = cachedVectors(args);
  try {
    await vectors.embedder.embed(['ready'], { kind: 'query' });
    return vectors;
  } catch (error) {
    console.error(`${messageOf(error)} Only keywords are measured.`);
    await vectors.store.close();
    return undefined;
  }
}

async function heldOutRouting(by: string, data: string, vectors: Vectors | undefined): Promise<RouteOf> {
  if (by !== 'fold' && by !== 'set') throw new Error('--held-out takes "fold" or "set".');
  const keyword = heldOutJudges(await observe(data), by);
  const semantic = vectors ? heldOutJudges(await observe(data, vectors), by) : keyword;
  return async (trial, { name }) => {
    const part = { fold: trial.fold, set: name };
    const weights = { keyword: keyword(part), semantic: semantic(part) };
    return decide(await trial.router.evidence(requestOf(trial)), weights, { ...DEFAULTS, limit: LIMIT });
  };
}

/** The router without and with vectors, and the three baselines, which see the current message alone. */
async function everyWay(set: LabelledSet, { vectors, routeOf }: Bench) {
  console.error(`${set.name} …`);
  const score = (trials: Trial[]) => evaluate(trials, (trial) => routeOf(trial, set));
  const keywords = await routerOver(set.skills);
  const router = vectors ? await routerOver(set.skills, vectors) : keywords;
  const bm25 = plainBm25(set.skills);
  const embedder = vectors && (await embedderAlone(set.skills, vectors));
  const results: Results = new Map();
  for (const [way, scorer] of Object.entries(
    embedder ? { bm25, embedder, fusion: rankFusion(bm25, embedder) } : { bm25 },
  )) {
    results.set(
      way,
      await evaluate(set.examples, async ({ query }) => routeBy(await scorer(query), set.skills)),
    );
  }
  results.set('keywords', await score(untaught(keywords, set.examples)));
  if (vectors) results.set('semantic', await score(untaught(router, set.examples)));
  return { results, router, score };
}

async function single(bench: Bench): Promise<Figures> {
  const bySet = new Map<string, Results>();
  for (const name of ROUTING_SETS) {
    const set = readSet(bench.data, name);
    const { results, router, score } = await everyWay(set, bench);
    results.set('learned', await score(await taught(router, set.examples, { name: 'all' })));
    const besideNew = await taught(router, set.examples, {
      name: 'most',
      teaches: (one) => !needsNewSkill(one),
    });
    const onlyNew = ({ expected }: Example) => expected.every((id) => needsNewSkill({ expected: [id] }));
    results.set('new_skills_before_learning', await score(untaught(router, set.examples.filter(onlyNew))));
    results.set('new_skills_after_learning', await score(besideNew.filter(onlyNew)));
    bySet.set(keyOf(name), results);
  }
  return {
    ...table('hit1', bySet, (result) => result.hitAt(1)),
    ...table('hit3', bySet, (result) => result.hitAt(3)),
    ...table('hit25', bySet, (result) => result.hitAt(25), /^(?!new)/),
    ...table('all_in_10', bySet, (result) => result.recallAt(10), /^(?!new)/),
    ...table('selected', bySet, (result) => result.selectedHit, /^(keywords|semantic|learned)/),
  };
}

async function dialogues(bench: Bench): Promise<Figures> {
  const bySet = new Map<string, Results>();
  for (const name of DIALOGUE_SETS) {
    const set = readSet(bench.data, name);
    const { results, router, score } = await everyWay(set, bench);
    results.set('empty_replies', await score(untaught(router, set.examples.map(withoutReplies))));
    bySet.set(keyOf(name), results);
  }
  return table('dialogue_hit3', bySet, (result) => result.hitAt(3));
}

/** Whether anything is selected just when a skill applies, and whether the threshold holds across catalogs. */
async function applying(bench: Bench): Promise<Figures> {
  const noTool = readSet(bench.data, NO_TOOL_SET);
  const { results } = await everyWay(noTool, bench);
  const figures: Figures = {};
  for (const [way, result] of results) {
    const isRouter = way === 'keywords' || way === 'semantic';
    figures[`notool_right_${way}`] = percent(
      isRouter ? result.rightAboutApplying : atBestCutOff(noTool, result),
    );
  }
  console.error(figures);

  const bySet = new Map<string, Results>();
  for (const name of ROUTING_SETS) {
    const set = readSet(bench.data, name);
    const bySize: Results = new Map();
    for (const size of [10, 50]) {
      const trials = await inSmallCatalogs(set, size, bench.vectors);
      bySize.set(`${size}_skills`, await evaluate(trials, (trial) => bench.routeOf(trial, set)));
    }
    bySet.set(keyOf(name), bySize);
  }
  return { ...figures, ...table('right_about_applying', bySet, (result) => result.rightAboutApplying) };
}

/** A baseline has no calibrated threshold, so it is given the best cut-off on its top score, in hindsight. */
function atBestCutOff({ examples }: LabelledSet, { routes }: Evaluation<Example>): number {
  const tops = routes.map(({ ranked }) => ranked[0]?.confidence ?? 0);
  const rightAt = (cutOff: number) =>
    mean(tops.map((top, at) => Number(top >= cutOff === examples[at]!.expected.length > 0)));
  return Math.max(...tops.map(rightAt));
}

/** Prints a row for each way and a column for each set. The keys are `<measure>_<way>_<set>` and `…_mean`. */
function table(
  measure: string,
  bySet: Map<string, Results>,
  read: (result: Evaluation<Example>) => number,
  ways = /./,
): Figures {
  const figures: Figures = {};
  const print = (label: string, cells: (string | number)[]) =>
    console.error(label.padEnd(28) + cells.map((cell) => String(cell).padStart(17)).join(''));
  print(`\n${measure}`.padEnd(29), [...bySet.keys(), 'mean']);
  for (const way of [...bySet.values()][0]!.keys()) {
    if (!ways.test(way)) continue;
    const shares = [...bySet.values()].map((results) => read(results.get(way)!));
    const cells = [...shares, mean(shares)].map(percent);
    [...bySet.keys(), 'mean'].forEach((set, at) => (figures[`${measure}_${way}_${set}`] = cells[at]!));
    print(way, cells);
  }
  return figures;
}

function keyOf(set: string): string {
  return set.split('/')[1]!.replaceAll('-', '_');
}

function percent(share: number): number {
  return round(100 * share, 1);
}
