import type { Platform } from '@hermes/platform';
import type { FastifyInstance } from 'fastify';
import { addAuditRoutes } from './audit.js';
import { addBatchRoutes } from '../batches/routes.js';
import { addMcpRoutes } from './mcp.js';
import { addApprovalRoutes } from './approvals.js';
import { addChatRoutes } from '../chat/routes.js';
import { addConsoleCaller } from './console.js';
import { addFileRoutes } from './files.js';
import { addMemoryRoutes } from './memories.js';
import { addRpcRoutes } from './rpc.js';
import { addSessionRoutes } from './sessions.js';
import { addSkillRoutes } from './skills.js';
import { addStoreEventRoute } from './store-events.js';

/** The routes that need a caller. Each group has a scope of its own, so that it may parse bodies its own way. */
export async function addGuardedRoutes(app: FastifyInstance, platform: Platform): Promise<void> {
  for (const add of [
    addChatRoutes,
    addSkillRoutes,
    addFileRoutes,
    addSessionRoutes,
    addMemoryRoutes,
    addApprovalRoutes,
    addAuditRoutes,
    addBatchRoutes,
    addStoreEventRoute,
    addConsoleCaller,
    addMcpRoutes,
    addRpcRoutes,
  ]) {
    await app.register(async (scope) => add(scope, platform));
  }
}
