export { evaluate, type Evaluation, type LabelledRequest } from './evaluate.js';
export type { Explanation } from './explain.js';
export type { LostExample } from './guard.js';
export { keyTerms } from './key-terms.js';
export { LessonStore, lessonsOf, type LessonRecord } from './lesson-store.js';
export { Router, type RouterOptions } from './router.js';
export type { HistoryMessage, Lesson, RankedSkill, RoutableSkill, Route, RouteRequest } from './types.js';

// For the benchmarks, and fitting the weights.
export { schemaTexts } from './skill-terms.js';
export { decide, extraFeatures, gateFeatures, rankCandidates, type Judges, type Weights } from './decide.js';
export type { Evidence } from './evidence.js';
export { merged, type Features, type Network } from './network.js';

// For long-term memory, which matches text the same way.
export { cosine, pack, signAgreement, type PackedVector } from './packed-vector.js';
export { isSmallTalk } from './small-talk.js';
export { isUnspaced, wordsOf } from './words.js';
