import type { Skill } from '@hermes/proto';
import type { Embedder } from './embedder.js';
import type { VectorStore } from './vector-store.js';

/** Stored after each batch, so that planners see vectors early and an interruption loses little. */
const BATCH = 32;

export type EmbeddableSkill = Pick<Skill, 'hash' | 'name' | 'description' | 'keywords' | 'examples'>;

export interface Vectors {
  embedder: Embedder;
  store: VectorStore;
}

/** Computes and stores the vectors that these skills lack. Returns how many that was. */
export async function embedSkills(
  skills: Iterable<EmbeddableSkill>,
  { embedder, store, signal }: Vectors & { signal?: AbortSignal },
): Promise<number> {
  const byHash = new Map(Array.from(skills, (skill) => [skill.hash, skill]));
  const hashes = [...byHash.keys()];
  let computed = 0;
  for (let at = 0; at < hashes.length; at += BATCH) {
    signal?.throwIfAborted();
    const missing = await store.missing(embedder.model, hashes.slice(at, at + BATCH));
    if (missing.length === 0) continue;
    const texts = missing.map((hash) => textOf(byHash.get(hash)!));
    const vectors = await embedder.embed(texts, { kind: 'skill', background: true, signal });
    await store.put(embedder.model, new Map(missing.map((hash, index) => [hash, vectors[index]!])));
    computed += missing.length;
  }
  return computed;
}

function textOf({ name, description, keywords, examples }: EmbeddableSkill): string {
  const spokenName = name.replace(/(?<=\p{Ll})(?=\p{Lu})|[_.-]+/gu, ' ');
  return [`${spokenName}: ${description}`, keywords.join(', '), ...examples].filter(Boolean).join('\n');
}
