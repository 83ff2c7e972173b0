export { batchAsJson, resultsAsText } from './output.js';
export type { SubmitOptions } from './submit.js';

/** Loaded on first use, as most commands read no batch. */
export const submitBatch: typeof import('./submit.js').submitBatch = async (...args) =>
  (await import('./submit.js')).submitBatch(...args);
