export { createIndexBuilder, type IndexBuilder } from './index-builder.js';
