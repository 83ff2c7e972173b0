export { embedSkills, type Vectors } from './embed-skills.js';
export { normalize, type Embedder, type EmbedOptions } from './embedder.js';
export { EndpointEmbedder } from './endpoint-embedder.js';
export { DEFAULT_MODEL, LocalEmbedder } from './local-embedder.js';
export { RedisVectorStore } from './redis-vector-store.js';
export { SqliteVectorStore } from './sqlite-vector-store.js';
export type { VectorStore } from './vector-store.js';
export { embedderOf, vectorsOf } from './open.js';
