import { Readable } from 'node:stream';
import type { Platform } from '@hermes/platform';
import { SessionService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { exportSession, sessionAsJson, STAGES, transcriptAsJson } from '@hermes/sessions';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';
import { pageLimit, pageOf, pageSchema } from '../http/pages.js';
import { callOf, checked } from '../http/request.js';

interface ById {
  Params: { id: string };
}

const listQuery = z.strictObject({
  query: z.string().max(1000).optional(),
  stage: z.enum(STAGES).optional(),
  limit: pageLimit,
  after: z.string().optional(),
});
const pageQuery = z.strictObject({
  offset: z.coerce.number().int().min(0).max(1e9).optional(),
  limit: pageLimit,
});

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
    reply: pageSchema(session).extend({ next: z.string().nullable() }),
  }),
  show: documented({
    summary: "Read a page of a session's turns",
    query: pageQuery,
    reply: transcript.extend({ has_more: z.boolean() }),
  }),
  export: documented({ summary: 'Download a whole session', reply: transcript.extend({ version: z.int() }) }),
  delete: documented({ summary: 'Delete a session, with its turns and files' }),
};

export function addSessionRoutes(app: FastifyInstance, platform: Platform): void {
  const service = createClient(SessionService, platform.peers);

  app.get('/v1/sessions', DOCS.list, async (request, reply) => {
    const { sessions, next } = await service.listSessions(checked(listQuery, request.query), callOf(reply));
    return { ...pageOf(sessions.map(sessionAsJson), next !== ''), next: next || null };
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
