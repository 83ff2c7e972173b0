export { configFileOf, defaultDataDir, loadConfig, modelCacheDir } from './load.js';
export { configSchema, type Config } from './schema.js';
