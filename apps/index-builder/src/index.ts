export { createIndexBuilder, type IndexBuilder } from './index-builder.js';
export { startIndexBuilder } from './start.js';
