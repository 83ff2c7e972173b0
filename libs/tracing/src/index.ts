export { beginStage } from './begin.js';
export { currentSpan, stage, STAGES, type Span, type StageRecord } from './span.js';
export { BEHIND_MS, traceStoreOf, type KeptSegment } from './trace-store.js';
