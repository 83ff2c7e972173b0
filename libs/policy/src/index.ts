export { approvalRule, isRepeatable, isSensitive, readApproval } from './approval.js';
export { quotasOf } from './quotas.js';
export { asSeenBy, isAllowed } from './rights.js';
export { checkNesting } from './nesting.js';
