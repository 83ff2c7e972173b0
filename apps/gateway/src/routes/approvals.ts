import type { FastifyInstance } from 'fastify';
import type { Door } from './request.js';

export async function addApprovalRoutes(_app: FastifyInstance, _door: Door): Promise<void> {}
