import type { FastifyInstance } from 'fastify';
import type { Door } from './request.js';

export async function addSessionRoutes(_app: FastifyInstance, _door: Door): Promise<void> {}
