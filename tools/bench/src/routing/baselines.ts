import type { Vectors } from '@hermes/embeddings';
import type { RoutableSkill, Route } from '@hermes/router';

/** Each skill's score for a request, in the catalog's order. */
export type Scorer = (query: string) => Promise<number[]>;

const K1 = 1.2;
const B = 0.75;
const FUSION_CONSTANT = 60;

/** Okapi BM25 over name and description, with no stop words and no stemming. */
export function plainBm25(skills: RoutableSkill[]): Scorer {
  const documents = skills.map(({ name, description }) => tokensOf(`${name} ${description}`));
  const meanLength = documents.flat().length / documents.length;
  const postings = new Map<string, Map<number, number>>();
  documents.forEach((tokens, at) => {
    for (const token of tokens) {
      const counts = postings.get(token) ?? new Map<number, number>();
      postings.set(token, counts.set(at, (counts.get(at) ?? 0) + 1));
    }
  });
  return async (query) => {
    const scores = documents.map(() => 0);
    for (const token of tokensOf(query)) {
      const counts = postings.get(token) ?? new Map<number, number>();
      const idf = Math.log(1 + (documents.length - counts.size + 0.5) / (counts.size + 0.5));
      for (const [at, count] of counts) {
        scores[at]! +=
          (idf * count * (K1 + 1)) / (count + K1 * (1 - B + (B * documents[at]!.length) / meanLength));
      }
    }
    return scores;
  };
}

/** The cosine with the same stored vectors that the router uses. */
export async function embedderAlone(skills: RoutableSkill[], { embedder, store }: Vectors): Promise<Scorer> {
  const stored = await store.get(
    embedder.model,
    skills.map(({ hash }) => hash),
  );
  return async (query) => {
    const [asked] = (await embedder.embed([query], { kind: 'query' })) as [Float32Array];
    return skills.map(({ hash }) => {
      const vector = stored.get(hash)!;
      let sum = 0;
      for (let at = 0; at < vector.length; at++) sum += vector[at]! * asked[at]!;
      return sum;
    });
  };
}

/** Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009). */
export function rankFusion(...scorers: Scorer[]): Scorer {
  return async (query) => {
    const lists = await Promise.all(scorers.map((scorer) => scorer(query)));
    const fused = lists[0]!.map(() => 0);
    for (const scores of lists)
      bestFirst(scores).forEach((at, rank) => (fused[at]! += 1 / (FUSION_CONSTANT + rank + 1)));
    return fused;
  };
}

/** A baseline has no confidence, so it selects nothing. */
export function routeBy(scores: number[], skills: RoutableSkill[]): Route {
  return {
    ranked: bestFirst(scores)
      .slice(0, 25)
      .map((at) => ({ id: skills[at]!.id, confidence: scores[at]! })),
    selected: [],
  };
}

function bestFirst(scores: number[]): number[] {
  return [...scores.keys()].filter((at) => scores[at]! > 0).sort((a, b) => scores[b]! - scores[a]!);
}

function tokensOf(text: string): string[] {
  const runs =
    text
      .replace(/([a-z\d])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z\d]+|\p{sc=Han}+/gu) ?? [];
  return runs.flatMap((run) =>
    /^[a-z\d]/.test(run) || run.length === 1
      ? [run]
      : Array.from({ length: run.length - 1 }, (_, at) => run.slice(at, at + 2)),
  );
}
