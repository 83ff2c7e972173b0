export * from './batches/index.js';
export type { Gateway } from './gateway.js';
export { LOCAL_ADMIN } from './identity.js';
export { startGateway } from './start.js';

/** Opens the HTTP routes. They are loaded only now, as most commands need none. */
export const listen: typeof import('./gateway.js').listen = async (...args) =>
  (await import('./gateway.js')).listen(...args);
