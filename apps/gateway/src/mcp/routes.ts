import type { FastifyInstance } from 'fastify';
import type { Door } from '../routes/request.js';

export async function addMcpRoutes(_app: FastifyInstance, _door: Door): Promise<void> {}
