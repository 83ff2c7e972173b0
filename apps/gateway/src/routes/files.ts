import type { Config } from '@hermes/config';
import type { Platform } from '@hermes/platform';
import { PlannerService, type WorkspaceFile } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';
import { callOf } from '../http/request.js';

export interface FileLink {
  path: string;
  size: number;
  url: string;
}

interface Route {
  Params: { id: string; '*': string };
  Body: Buffer | undefined;
}

const ROUTE = '/v1/sessions/:id/files/*';
const PUT = documented({
  summary: "Put a file in a session's workspace",
  body: 'application/octet-stream',
  reply: z.object({ path: z.string(), size: z.int(), url: z.string() }),
});
const GET = documented({
  summary: "Download a file of a session's workspace",
  reply: 'application/octet-stream',
});

/** Also escapes what would end a Markdown link or a header's parameter. */
function encode(text: string): string {
  return encodeURIComponent(text).replace(/[()'*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}

export function linkFiles(
  request: FastifyRequest,
  config: Config,
  sessionId: string,
  files: WorkspaceFile[],
): FileLink[] {
  const base = config.server.public_url?.replace(/\/+$/, '') ?? `${request.protocol}://${request.host}`;
  return files.map(({ path, size }) => ({
    path,
    size,
    url: `${base}/v1/sessions/${encode(sessionId)}/files/${path.split('/').map(encode).join('/')}`,
  }));
}

/** Call it in a scope of its own: a file's body is bytes, whatever its content type says. */
export function addFileRoutes(app: FastifyInstance, { config, peers }: Platform): void {
  const planner = createClient(PlannerService, peers);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.put<Route>(ROUTE, PUT, async (request, reply) => {
    const { id, '*': path } = request.params;
    const { file } = await planner.putFile({ sessionId: id, path, content: request.body }, callOf(reply));
    return linkFiles(request, config, id, file ? [file] : [])[0];
  });

  app.get<Route>(ROUTE, GET, async ({ params: { id, '*': path } }, reply) => {
    const { content } = await planner.getFile({ sessionId: id, path }, callOf(reply));
    // Always a download: a page that a skill wrote must not run with the gateway's origin.
    return reply
      .type('application/octet-stream')
      .header('x-content-type-options', 'nosniff')
      .header('content-disposition', `attachment; filename*=UTF-8''${encode(path.split('/').at(-1) ?? '')}`)
      .send(Buffer.from(content));
  });
}
