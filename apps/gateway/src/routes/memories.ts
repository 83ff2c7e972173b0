import type { FastifyInstance } from 'fastify';
import type { Door } from './request.js';

export async function addMemoryRoutes(_app: FastifyInstance, _door: Door): Promise<void> {}
