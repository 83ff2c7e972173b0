import { isUnspaced, wordsOf } from './words.js';
import type { RoutableSkill } from './types.js';

/** Words that nearly any description might use. */
const GENERIC = `use when user ask want need skill tool get set list provide given based specific specified
  retrieve return include allow help create make new all not more information detail support using`;
/** Made at first use, which keeps them out of a command's start. */
let generic: Set<string> | undefined;
let segmenter: Intl.Segmenter | undefined;

/** The skill's own keywords, then the most telling words of its name and description, `n` in all. */
export function keyTerms(
  skill: Pick<RoutableSkill, 'name' | 'description' | 'keywords'>,
  n: number,
): string[] {
  generic ??= new Set(wordsOf(GENERIC));
  segmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
  const own = [...new Set(skill.keywords)].slice(0, n);
  const taken = new Set(own.map((keyword) => wordsOf(keyword).join()));
  const candidates = new Map<string, { word: string; score: number }>();
  const name = skill.name.replace(/(?<=\p{Ll})(?=\p{Lu})|[_.]/gu, ' ');
  for (const { segment, isWordLike } of segmenter.segment(`${name}\n${skill.description.slice(0, 2000)}`)) {
    const stem = wordsOf(segment).join();
    const tooShort = segment.length < (isUnspaced(segment) ? 2 : 3);
    if (!isWordLike || !stem || tooShort || /^\d/.test(stem) || generic.has(stem) || taken.has(stem))
      continue;
    // Repeated words first, then long ones, which tend to be the rarer.
    const candidate = candidates.get(stem) ?? {
      word: segment.toLowerCase(),
      score: Math.min(segment.length, 8) / 10,
    };
    candidate.score++;
    candidates.set(stem, candidate);
  }
  const telling = [...candidates.values()].sort((a, b) => b.score - a.score).map(({ word }) => word);
  return [...own, ...telling].slice(0, n);
}
