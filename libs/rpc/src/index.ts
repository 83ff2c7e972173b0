export { createClient, MAX_MESSAGE_BYTES, type Transport } from './client.js';
export { localTransport, untilAborted } from './local-transport.js';
export { requireRole, type Call, type CallOptions, type Client, type Service } from './service.js';
