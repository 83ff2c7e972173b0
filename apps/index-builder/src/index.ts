export { IndexBuilder } from './index-builder.js';
export { startIndexBuilder } from './start.js';
