import { join } from 'node:path';
import { configSchema } from '@hermes/config';
import { sentencesOf } from '@hermes/context';
import { openSqliteDatabases } from '@hermes/database';
import type { Embedder } from '@hermes/embeddings';
import {
  FactStore,
  openMemoryTables,
  rank,
  Recall,
  USER,
  type Evidence,
  type Fact,
  type NewFact,
  type Owner,
} from '@hermes/memory';
import type { RoutableSkill } from '@hermes/router';
import { mean, percentile, readJsonLines, round, type Figures } from '../benchmark.js';
import { plainBm25 } from '../routing/baselines.js';
import { fitCurves } from './fit.js';
import { inScratchFolder } from './stage.js';

const MANY = 10_000;
const DEFAULTS = configSchema.parse({}).memory;

interface Said {
  id: string;
  scope: string;
  text: string;
}

interface Question {
  scope: string;
  query: string;
  evidence: string[];
}

const ownerOf = (user: string): Owner => ({ team: 'bench', user });
/** The id of the turn travels as the fact's session. */
const factOf = (value: string, sessionId: string): NewFact => ({
  ...{ kind: 'fact', subject: USER, topic: '', source: 'added' },
  ...{ value, sessionId, at: Date.now() },
});
/** The first, third, fifth … questions chose the weights. The others were only ever scored. */
const isTuning = (_: unknown, line: number): boolean => line % 2 === 0;

/** Each turn of the set is stored as one fact of its scope's user, and each question is recalled for. */
export function measureRecall(
  data: string,
  embedders: { cached: Embedder; live: Embedder },
  fit: boolean,
): Promise<Figures> {
  const said = readJsonLines<Said>(join(data, 'memory/bfcl-memory/turns.jsonl'));
  const questions = readJsonLines<Question>(join(data, 'memory/bfcl-memory/dev.jsonl'));
  const scopes = [...new Set(said.map(({ scope }) => scope))];
  return inScratchFolder(async (folder) => {
    const databases = openSqliteDatabases(folder);
    const store = new FactStore(openMemoryTables(databases));
    const recallWith = (embedder?: Embedder): Recall =>
      new Recall({
        store,
        lifetimes: DEFAULTS.expire_days,
        embedder: () => embedder,
        onFailure: console.error,
      });
    const [full, keywords, live] = [recallWith(embedders.cached), recallWith(), recallWith(embedders.live)];
    try {
      // Fails here, and not quietly by keywords, if there is no embedder to be had.
      await embedders.live.embed(['ready'], { kind: 'query' });
      await embedders.cached.embed(
        questions.map(({ query }) => query),
        { kind: 'query' },
      );
      for (const scope of scopes) {
        const own = said.filter((turn) => turn.scope === scope);
        await store.add(
          ownerOf(scope),
          own.map(({ id, text }) => factOf(text, id)),
        );
        await full.embedAll(ownerOf(scope));
      }
      const [ours, plain] = [
        await trials(full, questions, scopes),
        await trials(keywords, questions, scopes),
      ];
      if (fit) return fitCurves(ours.filter(isTuning));

      const heldOut = ours.filter((trial, line) => !isTuning(trial, line));
      const hits = (some: Trial[], k: number): number =>
        round(mean(some.map(({ place }) => Number(place < k))));
      const share = (holds: (trial: Trial) => boolean): number => round(mean(heldOut.map(holds).map(Number)));
      return {
        memory_hit_at_3: hits(ours, 3),
        memory_hit_at_3_held_out: hits(heldOut, 3),
        memory_hit_at_1: hits(ours, 1),
        memory_hit_at_5: hits(ours, 5),
        memory_hit_at_3_keywords_alone: hits(plain, 3),
        memory_hit_at_3_bm25: await bm25HitAt3(said, questions),
        memory_recalled_at_defaults_held_out: share(({ recalled }) => recalled),
        memory_false_recall_held_out: share(({ strangers }) => atDefaults(strangers).length > 0),
        ...(await timeAtScale(store, full, live, said, questions)),
      };
    } finally {
      for (const recall of [full, keywords, live]) await recall.close();
      await databases.close();
    }
  });
}

export interface Trial {
  /** Of the best fact that holds the answer, from 0, among all; and whether the defaults recall it. */
  place: number;
  recalled: boolean;
  right: Evidence | undefined;
  /** The facts of the next scope's user, to whom the question does not apply. */
  strangers: Evidence[];
}

function atDefaults(evidence: Evidence[]): Fact[] {
  return rank(evidence, DEFAULTS.retriever_top_k, DEFAULTS.retriever_threshold).map(({ fact }) => fact);
}

async function trials(recall: Recall, questions: Question[], scopes: string[]): Promise<Trial[]> {
  const results: Trial[] = [];
  for (const { scope, query, evidence } of questions) {
    const answers = ({ sessionId }: Fact): boolean => evidence.includes(sessionId);
    const own = await recall.weigh(ownerOf(scope), query);
    const ranked = rank(own, Infinity, 0).map(({ fact }) => fact);
    const place = ranked.findIndex(answers);
    const other = scopes[(scopes.indexOf(scope) + 1) % scopes.length] ?? '';
    results.push({
      place: place < 0 ? Infinity : place,
      recalled: atDefaults(own).some(answers),
      right: own.find(({ fact }) => fact === ranked[place]),
      strangers: await recall.weigh(ownerOf(other), query),
    });
  }
  return results;
}

async function bm25HitAt3(said: Said[], questions: Question[]): Promise<number> {
  const hits: number[] = [];
  for (const { scope, query, evidence } of questions) {
    const own = said.filter((turn) => turn.scope === scope);
    const scores = await plainBm25(own.map(({ text }) => ({ name: '', description: text }) as RoutableSkill))(
      query,
    );
    const best = [...scores.keys()].sort((a, b) => scores[b]! - scores[a]!).slice(0, 3);
    hits.push(Number(best.some((at) => evidence.includes(own[at]!.id))));
  }
  return round(mean(hits));
}

/** One user with the set's sentences as facts, repeated. The times include embedding the query. */
async function timeAtScale(
  store: FactStore,
  cached: Recall,
  live: Recall,
  said: Said[],
  questions: Question[],
): Promise<Figures> {
  const owner = ownerOf('many');
  const sentences = [...new Set(said.flatMap(({ text }) => sentencesOf(text)))];
  // Trailing spaces make each copy a fact of its own, and leave its vector to be found in the cache.
  const copyOf = (at: number): string => sentences[at % sentences.length] + ' '.repeat(at / sentences.length);
  await store.add(
    owner,
    Array.from({ length: MANY }, (_, at) => factOf(copyOf(at), '')),
  );
  await cached.embedAll(owner);
  const times: number[] = [];
  const cpuTimes: number[] = [];
  for (const { query } of questions) {
    const [began, used] = [performance.now(), process.cpuUsage()];
    atDefaults(await live.weigh(owner, query));
    times.push(performance.now() - began);
    const { user, system } = process.cpuUsage(used);
    cpuTimes.push((user + system) / 1000);
  }
  return {
    memory_facts: (await live.facts(owner)).length,
    memory_recall_ms_first: round(times.shift() ?? NaN, 0),
    memory_recall_ms_p50: round(percentile(times, 0.5), 1),
    memory_recall_cpu_ms_p50: round(percentile(cpuTimes, 0.5), 1),
    memory_recall_ms_p95: round(percentile(times, 0.95), 1),
  };
}
