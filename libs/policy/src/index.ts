export { approvalRule, isRepeatable, isSensitive, readApproval } from './approval.js';
export { csvRow } from './csv.js';
export { quotasOf } from './quotas.js';
export { asSeenBy, isAllowed, requireOnePerson } from './rights.js';
export { checkNesting } from './nesting.js';
