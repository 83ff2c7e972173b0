export { AppProcess, buildApp } from './app-process.js';
export { APPS, startCluster, type Cluster } from './cluster.js';
export { startEmbedded } from './embedded.js';
