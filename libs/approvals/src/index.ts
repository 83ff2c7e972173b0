export { approvalsOf, type BoundCall } from './approval-store.js';
export { approvalAsJson } from './as-json.js';
export { spelledOut, verbatim } from './spelled-out.js';
