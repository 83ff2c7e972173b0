export { haveServer } from './programs.js';
export { freePort, type Server } from './server-process.js';
export {
  startMemcached,
  startMinio,
  startPostgres,
  startRedis,
  startSeaweedfs,
  type S3Server,
} from './servers.js';
export { serverSettings } from './settings.js';
export { startKubernetes, type Kubernetes } from './kubernetes.js';
