export { cacheOf, openDiskCache, openMemcached, openRedisCache, type Cache } from './cache/index.js';
export { createEvictionPolicy, type EntryCost, type EvictionPolicy } from './eviction/index.js';
export { MemoryTier, type Resident } from './memory-tier.js';
export { PackageLoader } from './package-loader.js';
