export type { Cache } from './cache.js';
export { openDiskCache } from './disk.js';
export { openMemcached } from './memcached.js';
export { openRedisCache } from './redis.js';
export { cacheOf } from './open.js';
