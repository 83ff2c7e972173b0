export * from './batches/index.js';
export type { Gateway } from './gateway.js';
export { LOCAL_ADMIN } from './identity/local-admin.js';

// Every command loads this file, and most need neither the gateway's services nor its HTTP routes.
export const startGateway: typeof import('./start.js').startGateway = async (...args) =>
  (await import('./start.js')).startGateway(...args);

export const listen: typeof import('./gateway.js').listen = async (...args) =>
  (await import('./gateway.js')).listen(...args);
