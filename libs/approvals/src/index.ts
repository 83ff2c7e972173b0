export { approvalsOf, type ApprovalStore, type BoundCall } from './approval-store.js';
export { spelledOut } from './spelled-out.js';
