import type { DescService } from '@bufbuild/protobuf';
import { ApprovalService } from '../gen/hermes/v1/approval_pb.js';
import { AuditService } from '../gen/hermes/v1/audit_pb.js';
import { BatchService } from '../gen/hermes/v1/batch_pb.js';
import { CatalogService } from '../gen/hermes/v1/catalog_pb.js';
import { EnrichService } from '../gen/hermes/v1/enrich_pb.js';
import { ExecutorService } from '../gen/hermes/v1/executor_pb.js';
import { GrantService } from '../gen/hermes/v1/grant_pb.js';
import { KeyService } from '../gen/hermes/v1/keys_pb.js';
import { McpService } from '../gen/hermes/v1/mcp_pb.js';
import { MemoryService } from '../gen/hermes/v1/memory_pb.js';
import { PlannerService } from '../gen/hermes/v1/planner_pb.js';
import { ProxyService } from '../gen/hermes/v1/proxy_pb.js';
import { SessionService } from '../gen/hermes/v1/session_service_pb.js';
import { StatsService, TierService } from '../gen/hermes/v1/stats_pb.js';
import { StoreService } from '../gen/hermes/v1/store_service_pb.js';

export type AppName = 'gateway' | 'planner' | 'skill-executor' | 'index-builder';

/** Which app answers which service. */
export const SERVICES_OF: Record<AppName, DescService[]> = {
  gateway: [KeyService, StoreService, GrantService, AuditService],
  planner: [
    PlannerService,
    CatalogService,
    SessionService,
    MemoryService,
    ApprovalService,
    BatchService,
    ProxyService,
    StatsService,
  ],
  'skill-executor': [ExecutorService, McpService, TierService],
  'index-builder': [EnrichService],
};

export function appOf(service: DescService): AppName {
  return (Object.keys(SERVICES_OF) as AppName[]).find((app) => SERVICES_OF[app].includes(service)) as AppName;
}
