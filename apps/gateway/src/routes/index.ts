import { indexQueueOf } from '@hermes/skill-index';
import type { FastifyInstance } from 'fastify';
import { addAuditRoutes } from '../audit/routes.js';
import { addBatchRoutes } from '../batches/routes.js';
import { addMcpRoutes } from '../mcp/routes.js';
import { addBucketEventRoute } from '../store/index.js';
import { addApprovalRoutes } from './approvals.js';
import { addChatRoutes } from './chat.js';
import { addFileRoutes } from './files.js';
import { addMemoryRoutes } from './memories.js';
import type { Door } from './request.js';
import { addRpcRoutes } from './rpc.js';
import { addSessionRoutes } from './sessions.js';
import { addSkillRoutes } from './skills.js';

/** The routes that need a caller. Each group has a scope of its own, so that it may parse bodies its own way. */
export async function addGuardedRoutes(app: FastifyInstance, door: Door): Promise<void> {
  const { platform } = door;
  addBucketEventRoute(app, { queue: indexQueueOf(platform), callerOf: (request) => request.caller });
  for (const add of [
    addChatRoutes,
    addSkillRoutes,
    addFileRoutes,
    addSessionRoutes,
    addMemoryRoutes,
    addApprovalRoutes,
    addAuditRoutes,
    addBatchRoutes,
    addMcpRoutes,
    addRpcRoutes,
  ]) {
    await app.register(async (scope) => add(scope, door));
  }
}
