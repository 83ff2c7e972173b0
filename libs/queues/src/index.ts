export { openLocalQueue } from './local-queue.js';
export type { JobQueue } from './queue.js';
export { openRedisQueue } from './redis-queue.js';
export { openLocalTickets, openRedisTickets } from './tickets.js';
