export { createExecutor, type Executor, type ExecutorOptions } from './executor.js';
export { trustPath } from './trust.js';
