export { createEnrichService } from './enrich.js';
export { createIndexBuilder, type IndexBuilder } from './index-builder.js';
