export { startExecutor } from './start.js';
export { trustPath } from './trust.js';
