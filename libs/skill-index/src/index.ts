export { ALL_TEAMS, canUse, versionFor } from './access.js';
export type { CallCounts } from './call-counts.js';
export { IndexFollower, type IndexChange } from './follower.js';
export { openLocalIndex } from './local-index.js';
export { openRedisIndex } from './redis-index.js';
export type { IndexWrite, SkillIndex } from './skill-index.js';
export { decodeStamp, encodeStamp, type Stamp } from './stamp.js';
export { INDEX_JOB_FORMAT, openIndexQueue, type IndexQueue } from './index-queue.js';
export { indexIsWhole, indexOf, indexQueueOf, sharedIndexOf } from './open.js';
