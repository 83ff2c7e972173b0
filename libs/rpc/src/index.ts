export { createClient, MAX_MESSAGE_BYTES, type Transport } from './client.js';
export { untilAborted, withDeadline } from './deadline.js';
export { framesOf, httpTransport, RPC_CONTENT_TYPE } from './http-transport.js';
export { served, type Served } from './served.js';
export { requireRole, type Call, type CallOptions, type Client, type Service } from './service.js';
