import { Readable } from 'node:stream';
import { SessionService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { exportSession, sessionAsJson, STAGES, transcriptAsJson } from '@hermes/sessions';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from './documented.js';
import { callOf, checked, type Door } from './request.js';

interface ById {
  Params: { id: string };
}

const limit = z.coerce.number().int().min(1).max(1000).optional();
const listQuery = z.strictObject({
  query: z.string().max(1000).optional(),
  stage: z.enum(STAGES).optional(),
  limit,
  after: z.string().optional(),
});
const pageQuery = z.strictObject({ offset: z.coerce.number().int().min(0).max(1e9).optional(), limit });

const session = z.object({
  id: z.string(),
  title: z.string(),
  stage: z.enum(STAGES),
  turn_count: z.int(),
  created_at: z.string(),
  updated_at: z.string(),
});
const turn = z.looseObject({
  number: z.int(),
  messages: z.array(z.looseObject({ role: z.enum(['user', 'tool', 'assistant']), content: z.string() })),
});
const transcript = session.extend({
  files: z.array(z.object({ path: z.string(), size: z.int() })),
  unfinished: turn.nullable(),
  turns: z.array(turn),
});

const DOCS = {
  list: documented({
    summary: 'List or search your sessions',
    query: listQuery,
    reply: z.object({
      object: z.literal('list'),
      data: z.array(session),
      has_more: z.boolean(),
      next: z.string().nullable(),
    }),
  }),
  show: documented({
    summary: "Read a page of a session's turns",
    query: pageQuery,
    reply: transcript.extend({ has_more: z.boolean() }),
  }),
  export: documented({ summary: 'Download a whole session', reply: transcript.extend({ version: z.int() }) }),
  delete: documented({ summary: 'Delete a session, with its turns and files' }),
};

export async function addSessionRoutes(app: FastifyInstance, { platform }: Door): Promise<void> {
  const service = createClient(SessionService, platform.peers);

  app.get('/v1/sessions', DOCS.list, async (request, reply) => {
    const { sessions, next } = await service.listSessions(checked(listQuery, request.query), callOf(reply));
    return { object: 'list', data: sessions.map(sessionAsJson), has_more: next !== '', next: next || null };
  });

  app.get<ById>('/v1/sessions/:id', DOCS.show, async ({ params: { id }, query }, reply) =>
    transcriptAsJson(await service.getSession({ id, ...checked(pageQuery, query) }, callOf(reply))),
  );

  app.get<ById>('/v1/sessions/:id/export', DOCS.export, async ({ params: { id } }, reply) => {
    const call = callOf(reply);
    const first = await service.getSession({ id }, call);
    return reply
      .type('application/json; charset=utf-8')
      .header('content-disposition', 'attachment; filename="session.json"')
      .send(Readable.from(exportSession(first, (offset) => service.getSession({ id, offset }, call))));
  });

  app.delete<ById>('/v1/sessions/:id', DOCS.delete, async ({ params: { id } }, reply) => {
    await service.deleteSession({ id }, callOf(reply));
    return reply.code(204).send();
  });
}
