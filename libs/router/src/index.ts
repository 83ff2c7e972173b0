export { keyTerms } from './key-terms.js';
export { Router, type RouterOptions } from './router.js';
export type { HistoryMessage, RankedSkill, RoutableSkill, Route, RouteRequest } from './types.js';
