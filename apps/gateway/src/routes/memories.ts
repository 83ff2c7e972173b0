import { KINDS, memoryAsJson } from '@hermes/memory';
import type { Platform } from '@hermes/platform';
import { MemoryService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';
import { pageLimit, pageOf, pageSchema } from '../http/pages.js';
import { callOf, checked } from '../http/request.js';

const listQuery = z.object({
  query: z.string().optional(),
  forgotten: z.stringbool().optional(),
  after: z.string().optional(),
  limit: pageLimit,
});
const addBody = z.strictObject({
  value: z.string().min(1),
  topic: z.string().optional(),
  subject: z.string().optional(),
  kind: z.enum(KINDS).optional(),
});
const byId = z.object({ id: z.string() });
const byUser = z.object({ user: z.string() });
/** Strict, as a misspelt `team` must not erase a namesake. */
const eraseQuery = z.strictObject({ team: z.string().min(1).optional() });

const memory = z.object({
  id: z.string(),
  kind: z.enum(KINDS),
  subject: z.string(),
  topic: z.string(),
  value: z.string(),
  source: z.enum(['said', 'added', 'extracted', 'reflected']),
  session_id: z.string().nullable(),
  created_at: z.iso.datetime(),
  forgotten_at: z.iso.datetime().nullable(),
  reason: z.enum(['forgotten', 'replaced', 'expired']).nullable(),
  confidence: z.number().optional(),
});
const list = pageSchema(memory);

export function addMemoryRoutes(app: FastifyInstance, platform: Platform): void {
  const client = createClient(MemoryService, platform.peers);
  app.get(
    '/v1/memories',
    documented({
      summary: 'List your memories, or those that a query would recall',
      query: listQuery,
      reply: list,
    }),
    async (request, reply) => {
      const { memories, hasMore } = await client.listMemories(
        checked(listQuery, request.query),
        callOf(reply),
      );
      return pageOf(memories.map(memoryAsJson), hasMore);
    },
  );
  app.post(
    '/v1/memories',
    documented({ summary: 'Remember something', body: addBody, reply: list, status: 201 }),
    async (request, reply) => {
      const { memories } = await client.addMemory(checked(addBody, request.body), callOf(reply));
      return reply.code(201).send(pageOf(memories.map(memoryAsJson), false));
    },
  );
  app.delete(
    '/v1/memories/:id',
    documented({ summary: 'Forget a memory, which can then be restored', reply: memory }),
    async (request, reply) =>
      memoryAsJson((await client.forgetMemory(checked(byId, request.params), callOf(reply))).memory!),
  );
  app.post(
    '/v1/memories/:id/restore',
    documented({ summary: 'Restore a memory that was forgotten, replaced or expired', reply: memory }),
    async (request, reply) =>
      memoryAsJson((await client.restoreMemory(checked(byId, request.params), callOf(reply))).memory!),
  );
  app.delete(
    '/v1/users/:user',
    documented({
      summary: "Erase a user's memories and sessions for good",
      query: eraseQuery,
      reply: z.object({ memories: z.int() }),
    }),
    async (request, reply) => {
      const owner = { ...checked(byUser, request.params), ...checked(eraseQuery, request.query) };
      return { memories: (await client.eraseUser(owner, callOf(reply))).memories };
    },
  );
}
