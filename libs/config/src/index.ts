export { defaultDataDir, loadConfig, modelCacheDir } from './load.js';
export type { Config } from './schema.js';
