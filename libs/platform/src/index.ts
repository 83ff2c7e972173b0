export { openPlatform, shared, type App, type Platform, type PlatformOptions } from './platform.js';
export { connectRedis, redisOf } from './redis.js';
