import {
  ApprovalService,
  AuditService,
  BatchService,
  CatalogService,
  MemoryService,
  PlannerService,
  SessionService,
  StatsService,
  StoreService,
} from '@hermes/proto';
import { clientOf } from './gateway.js';

export const approvals = clientOf(ApprovalService);
export const audit = clientOf(AuditService);
export const batches = clientOf(BatchService);
export const catalog = clientOf(CatalogService);
export const memory = clientOf(MemoryService);
export const planner = clientOf(PlannerService);
export const sessions = clientOf(SessionService);
export const stats = clientOf(StatsService);
export const store = clientOf(StoreService);
